"""Anyone's recordings, put through the measures and report of a simulated run."""

from motor_envs.lab.analysis.samples import read_samples

__all__ = ["read_samples"]
