import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for x86")

DOUBLING = """
from motor_envs.simulator.compiler import compiled

def double(values):
    for i in range(len(values)):
        values[i] *= 2

@compiled
def kernel(values):
    double(values)

kernel.compile("void(float64[::1])")
print(*kernel.inspect_asm().values())
"""

KEEPING = """
import numba
import numpy as np
from motor_envs.physics.records import record
from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.lanes import LANES, get, put_if

@compiled
def kernel(blocks, count):
    block = blocks[0]
    for lane in range(np.uint64(count)):
        put_if(block.chosen[lane] > 0, block.old, lane, get(block.new, lane))

rows = np.zeros((3, LANES))
kernel.compile((numba.typeof(record(chosen=rows[0], old=rows, new=rows)), numba.intp))
print(*kernel.inspect_asm().values())
"""


def assembly(folder, script, processor):
    (folder / "script.py").write_text(script)
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""}
    return subprocess.check_output(
        [sys.executable, folder / "script.py"], env=os.environ | target, text=True
    )


def test_loops_fill_whole_registers_on_intel(tmp_path):
    assert "zmm" in assembly(tmp_path, DOUBLING, "skylake-avx512")


def test_a_conditional_write_is_a_blend_and_no_masked_store(tmp_path):
    code = assembly(tmp_path, KEEPING, "znver3")
    assert "vblendvpd" in code
    assert "maskmov" not in code
