"""Experiments on screen: watch an agent, or take part."""
