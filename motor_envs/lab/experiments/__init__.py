"""Experiments: blocks of trials described in TOML, and agents run through them."""

from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.files import load
from motor_envs.lab.experiments.schedule import Scheduled, make_env

__all__ = ["Experiment", "Scheduled", "load", "make_env"]
