"""How far from optimal is each algorithm, after how many samples?"""

from motor_envs.lab.benchmark.study import benchmark

__all__ = ["benchmark"]
