"""Stable-baselines3's algorithms behind the common interface, with tuned settings."""

from agents.sb3.agent import PPO, SAC, SB3, TD3

__all__ = ["PPO", "SAC", "SB3", "TD3"]
