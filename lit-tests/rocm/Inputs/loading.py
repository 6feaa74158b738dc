from embedding import Program, stands_aside
from llvm_tools import MAJOR
from rocm import RELEASES, library

ROCM_7_0 = "0dda3adf56766e0aac0d03173ced3759e1ffecbc"
ROCM_7_1 = "27682a16360e33e37c4f3cc6adf9a620733f8fe1"
NAMES = {"6.4.4": "19.0.0git", "7.0.2": "20.0.0git", "7.1.1": "20.0.0git", "7.2.2": "22.0.0git", "10.0": "23.0.0git"}

program = Program()

# Each accepts the idle plugin, whichever version of the API it speaks. Two have the major of a supported release.
for release in RELEASES:
    said = stands_aside(program.load("global", library(release)))
    assert f"built for LLVM {MAJOR}.1." in said and f"({NAMES[release]})" in said, said
    assert "keeps its symbols" in stands_aside(program.load("local", library(release)))


def is_taken_for_another(release, **variables):
    """By a plugin that believes it was built for ROCm 7.0. It may still lack symbols."""
    done = program.load("global", library(release), AMDGPU_RS_TEST_BUILT_FOR=f"20.0.0git {ROCM_7_0}", **variables)
    return f"20.0.0git at revision {ROCM_7_0}, but was loaded into another revision" in stands_aside(done)


assert not is_taken_for_another("7.0.2")
assert is_taken_for_another("7.1.1")
assert not is_taken_for_another("7.1.1", AMDGPU_RS_TRUST_REVISIONS=f"{'fe' * 20},{ROCM_7_1}")
assert is_taken_for_another("7.1.1", AMDGPU_RS_TRUST_REVISIONS=f"{'fe' * 20},{ROCM_7_1[:4]}")
