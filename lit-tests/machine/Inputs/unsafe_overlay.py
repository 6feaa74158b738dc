import os

from emulator import Fault
from machine import Build, write
from traced import Overlay


def outcome(program):
    gpu = Build(level=0, lower="overlay").load(write(program.ir, ".ll"))
    try:
        program.check(gpu)
    except Fault as fault:
        return fault.kind
    except AssertionError:
        return "wrong"
    return "right"


# Some of these kernels read a buffer again after another's phase, or reach one through a saved pointer.
program = Overlay(seed=1, kernels=16)
assert outcome(program) == "right"
for condition in ("LiveBetween", "NoEscape"):
    os.environ["AMDGPU_RS_TEST_WAIVE"] = condition
    assert (found := outcome(program)) in ("wrong", "race"), (condition, found)
