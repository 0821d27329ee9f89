"""The best linear policy for a system with control-dependent noise, from its model."""

from agents.lqr.agent import LQR

__all__ = ["LQR"]
