import json
import shutil

from project import HIP, PREFIX, ROOT, Project, install

START = """
project(P LANGUAGES HIP)
find_package(AmdgpuRs REQUIRED)
add_compile_options(-nogpuinc -nogpulib)
add_library(one STATIC one.hip)
add_library(two OBJECT two.hip)
"""


def write_source(name, words):
    body = f"__shared__ volatile int tile[{words}]; tile[*p] = 1;"
    (project.source / f"{name}.hip").write_text(
        f'#include "hip.h"\nextern "C" __global__ void {name}(int *p) {{{body}}}'
    )


def add_report(arguments):
    project.write(f"{START}amdgpu_rs_add_build_report(gpu ALL TARGETS one two {arguments})")


install()
assert (PREFIX / "bin/amdgpu-rs").is_file()
project = Project("whole", files=[ROOT / "lit-tests/toolchains/Inputs/hip.h"])
write_source("one", 10)
write_source("two", 20)
add_report("")
project.configure(*HIP)
assert "2 kernels in 2 code objects" in project.build()
written = project.binary / "gpu-reports/report.json"
assert [report["kernels"][0]["name"] for report in json.loads(written.read_text())["reports"]] == ["one", "two"]

add_report("MAX_LDS 79")
assert "@two uses 80 bytes of LDS" in project.build(fails=True)

shutil.copy(written, project.source / "baseline.json")
(project.source / "gpu.toml").write_text('[[kernel]]\nmatch = "*"\nblock = 64\nmax-lds = 65536')
add_report("MAX_LDS 79 CONFIG gpu.toml BASELINE baseline.json")
assert "all pass" in project.build()
write_source("one", 16000)
assert "@one lost occupancy" in project.build(fails=True)
