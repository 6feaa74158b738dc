import json
import os

from project import HIP, ROOT, WORK, Project, cache_counts, command, install


def counts():
    found = json.loads(command("amdgpu-rs", "cache", "stats", "--json"))
    command("amdgpu-rs", "cache", "stats", "--zero")
    return found


install()
os.environ["HOME"] = str(WORK)

examples = Project("examples", files=(ROOT / "examples").iterdir())
examples.configure(*HIP, "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_HIP_COMPILER_LAUNCHER=amdgpu-rs")
log = examples.build()
assert "warning" not in log and counts()["host_misses"] == 5, log
for built in "statistics", "statistics_rdc", "kernels.hsaco":
    assert "softmax" in command("amdgpu-rs", "report", examples.binary / built)

SOURCE = f'#include "{ROOT}/lit-tests/toolchains/Inputs/hip.h"\n__global__ void k(int *p) {{ *p = 1; }}\n'
TARGETS = """
project(P LANGUAGES HIP)
find_package(AmdgpuRs REQUIRED)
add_compile_options(-nogpuinc -nogpulib -Werror)
add_library(plain STATIC k.hip)
target_link_libraries(plain AmdgpuRs::HIP)
add_library(relocatable SHARED k.hip)
target_compile_options(relocatable PRIVATE -fgpu-rdc)
target_link_options(relocatable PRIVATE -fgpu-rdc)
amdgpu_rs_add_report(relocatable MAX_LDS 0)
"""
project = Project("option", TARGETS)
(project.source / "k.hip").write_text(SOURCE)
project.configure(*HIP, "-DAMDGPU_RS_LAUNCHER=ON", "-DCMAKE_HIP_COMPILER_LAUNCHER=ccache")
project.build()
assert counts()["host_misses"] == 2 and cache_counts() == (0, 2)
assert (project.binary / "relocatable-reports/report-librelocatable.so-gfx90a.json").is_file()
# ccache answers for the compiles, and the cache of kernels for the link.
command("cmake", "--build", project.binary, "--target", "clean")
project.build()
found = counts()
assert cache_counts() == (2, 0) and found["hits"] > 0 and found["misses"] == 0, found

project.configure("-DAMDGPU_RS_CACHE=OFF")
project.build()
found = counts()
assert found["hits"] == found["misses"] == found["host_hits"] == found["host_misses"] == 0, found
