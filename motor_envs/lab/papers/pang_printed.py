"""Figures printed in Pang, Cui & Jiang 2022, Biological Cybernetics."""

import numpy as np

PAPER = "Pang et al. 2022"

FIRST_GAIN = np.hstack([weight * np.eye(2) for weight in (100, 10, 10)])
FIRST_GAIN_BOUNDS = {"viscosity": (-8, 12), "mass": (1, 1.5), "tau": (0.03, 0.07)}
OPTIMAL_GAINS = {
    "NF": [[447.19, -5.91, 49.70, -0.94, 1.41, -0.01], [-4.27, 316.17, -0.91, 43.34, -0.01, 1.30]],
    "VF": [[419.42, 101.3, 65.99, -12.37, 1.65, -0.04], [-155.19, 299.56, 6.05, 61.8, -0.04, 1.59]],
    "DF": [[1481.89, -4.86, 82.19, -0.76, 1.88, -0.01], [-6.65, 316.19, -0.799, 43.34, -0.01, 1.3]],
}
GAIN_ERRORS = {"NF": 0.004, "VF": 0.012, "DF": 0.015}  # of the printed K̂₃₀ from the printed K*
LARGEST_G_ERRORS = {"VF": 0.16, "DF": 0.9}  # Fig. 5 and 9

# Remark 2.
ROBUST_GAIN = [
    [15854, -17.23, 477.10, -7, 29.76, -270.88],
    [-11.65, 3.89, -1.43, 4.55, -0.04, 58.57],
]
ROBUST_BOUNDS = {"mass": (0.5, 5), "viscosity": (2, 20), "tau": (0.02, 0.5), "beta": (200, 500)}

# Table 2, as (α₀, α₁). The power law's α₀ is printed as its logarithm.
FITTS = {
    "log": {"NF": (0.0715, 0.1002), "VF": (0.0696, 0.1015), "DF": (0.0676, 0.1015)},
    "power": {"NF": (-1.3950, 0.2969), "VF": (-1.3833, 0.2954), "DF": (-1.3919, 0.2975)},
}
