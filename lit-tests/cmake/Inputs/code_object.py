import json

from project import Project, command, install, lds_sizes

SOURCE = """
#include "sizes.h"
#define KERNEL(name, count) \\
  extern "C" __attribute__((global)) void name(int i) { __attribute__((shared)) volatile int a[count]; a[i] = i; }
KERNEL(first, FIRST)
KERNEL(second, SECOND)
"""
TEXT = """
project(P LANGUAGES NONE)
find_package(AmdgpuRs REQUIRED)
amdgpu_rs_add_code_object(both SOURCES k.hip ARCHITECTURE gfx90a:xnack- PARTS 3 OUTPUT "o u t/both.co"
  PASSES "amdgpu-lower-module-lds<strategy=hybrid;no-super-align>" LAUNCHER ccache
  COMPILE_OPTIONS -nogpuinc -nogpulib -DSECOND=8)
"""


def cache_counts():
    """Hits and misses since the last call."""
    words = command("ccache", "--print-stats").split()
    counts = dict(zip(words[::2], map(int, words[1::2])))
    command("ccache", "--zero-stats")
    return counts["direct_cache_hit"] + counts["preprocessed_cache_hit"], counts["cache_miss"]


install()
for generator in ["Ninja", "Unix Makefiles"]:
    project = Project(generator, TEXT + "amdgpu_rs_add_report(both MAX_LDS 100)")
    (project.source / "k.hip").write_text(SOURCE)
    header, output = project.source / "sizes.h", project.binary / "o u t/both.co"
    header.write_text("#define FIRST 4\n")
    command("ccache", "--clear", "--zero-stats")
    project.configure(generator=generator)
    assert "warning" not in project.build()
    assert lds_sizes(output) == {"first": 16, "second": 32}
    assert cache_counts() == (0, 3)
    report = json.loads((project.binary / "both-reports/report.json").read_text())
    assert [kernel["declared"]["lds_bytes"] for kernel in report["kernels"]] == [16, 32]
    assert "Compiling" not in project.build()

    command("cmake", "--build", project.binary, "--target", "clean")
    project.build()
    assert cache_counts() == (3, 0)

    # A changed header reaches the code object, and only the changed kernel's part is compiled.
    header.write_text("#define FIRST 5\n")
    project.build()
    assert lds_sizes(output) == {"first": 20, "second": 32}
    assert cache_counts() == (0, 1)

    header.write_text("#define FIRST 50\n")
    for _ in range(2):
        assert "@first" in project.build(fails=True)
