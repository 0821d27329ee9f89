"""TargetJump by the function approximation scheme of Simpkins, Liu & Todorov, §II-B and III-2."""

from agents.fas.agent import FAS

__all__ = ["FAS"]
