"""Optimal feedback control (Todorov 2005) with an internal model of the field, learnt by trial."""

from agents.lqg.agent import LQG

__all__ = ["LQG"]
