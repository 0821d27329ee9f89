import os
import platform
import subprocess
import sys

import pytest

SCRIPT = """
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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for Intel")
def test_loops_fill_whole_registers_on_intel(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    intel = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_CPU_FEATURES": ""}
    assembly = subprocess.check_output(
        [sys.executable, tmp_path / "script.py"], env=os.environ | intel, text=True
    )
    assert "zmm" in assembly
