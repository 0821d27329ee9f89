"""Optimistic least-squares policy iteration (Pang, Cui & Jiang 2022), one trial at a time."""

from agents.olspi.agent import OLSPI

__all__ = ["OLSPI"]
