"""Measures of reaches, as plain functions of NumPy arrays.

Times have shape (..., samples) and vectors (..., samples, 2): one trial, or a stack of them. In a
stack, a shorter trial repeats its last sample, time included. Units are SI, and angles in degrees.
"""

from motor_envs.lab.measures.fits import FittsFit, LearningFit, fit_fitts, fit_learning
from motor_envs.lab.measures.forces import Ellipse, force_compensation, stiffness_ellipse
from motor_envs.lab.measures.paths import (
    anticipation,
    endpoint_error,
    entry_time,
    initial_heading,
    lateral_error,
    max_lateral_error,
)
from motor_envs.lab.measures.speed import Movement, movement, velocity

__all__ = [
    "Ellipse",
    "FittsFit",
    "LearningFit",
    "Movement",
    "anticipation",
    "endpoint_error",
    "entry_time",
    "fit_fitts",
    "fit_learning",
    "force_compensation",
    "initial_heading",
    "lateral_error",
    "max_lateral_error",
    "movement",
    "stiffness_ellipse",
    "velocity",
]
