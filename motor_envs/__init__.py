"""Gymnasium environments for human reaching under control-dependent noise.

Importing this package registers them. Nothing heavy is loaded until one is made.
"""

from motor_envs.interfaces.registration import env_ids, register
from motor_envs.physics.fields import Field

__all__ = ["Field", "env_ids", "register"]

register("ArmReach-NF-v0", "motor_envs.tasks.reach:Reach", field="NF")
register("ArmReach-VF-v0", "motor_envs.tasks.reach:Reach", field="VF")
register("ArmReach-DF-v0", "motor_envs.tasks.reach:Reach", field="DF")
register("TargetJump-v0", "motor_envs.tasks.jump:Jump")
register("TargetJumpDense-v0", "motor_envs.tasks.jump:DenseJump")
