"""TargetJump by finite-horizon dynamic programming: Simpkins, Liu & Todorov, eq. 13-15."""

from agents.mdp.agent import MDP

__all__ = ["MDP"]
