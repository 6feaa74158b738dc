import json

from project import Project, cache_counts, command, install, lds_sizes

SOURCE = """
#include "sizes.h"
#define KERNEL(name, count) \\
  extern "C" __attribute__((global)) void name(int i) { __attribute__((shared)) volatile int a[count]; a[i] = i; }
KERNEL(first, FIRST)
KERNEL(second, SECOND)
MORE
"""
TEXT = """
project(P LANGUAGES NONE)
find_package(AmdgpuRs REQUIRED)
amdgpu_rs_add_code_object(both SOURCES k.hip ARCHITECTURE gfx90a:xnack- PARTS 4 OUTPUT "o u t/both.co"
  PASSES "amdgpu-lower-module-lds<strategy=hybrid;no-super-align>" LAUNCHER ccache
  COMPILE_OPTIONS -nogpuinc -nogpulib -DSECOND=8)
"""

install()
for generator in ["Ninja", "Unix Makefiles"]:
    project = Project(generator, TEXT + "amdgpu_rs_add_report(both MAX_LDS 100 CONFIG gpu.toml)")
    (project.source / "gpu.toml").write_text('[[kernel]]\nmatch = "first"\nblock = 64\n')
    (project.source / "k.hip").write_text(SOURCE)
    header, output = project.source / "sizes.h", project.binary / "o u t/both.co"
    header.write_text("#define FIRST 4\n#define MORE\n")
    command("ccache", "--clear", "--zero-stats")
    project.configure(generator=generator)
    assert "warning" not in project.build()
    assert lds_sizes(output) == {"first": 16, "second": 32}
    # Two of the parts are empty, and so alike.
    assert cache_counts() in [(0, 4), (1, 3)]
    report = json.loads((project.binary / "both-reports/report.json").read_text())
    assert [kernel["declared"]["lds_bytes"] for kernel in report["kernels"]] == [16, 32]
    assert report["kernels"][0]["occupancy"]["launch"]["block"] == 64
    assert "Compiling" not in project.build()

    command("cmake", "--build", project.binary, "--target", "clean")
    project.build()
    assert cache_counts() == (4, 0)

    # A changed header reaches the code object, and only the changed kernel's part is compiled.
    header.write_text("#define FIRST 5\n#define MORE\n")
    project.build()
    assert lds_sizes(output) == {"first": 20, "second": 32}
    assert cache_counts() == (0, 1)

    header.write_text("#define FIRST 5\n#define MORE KERNEL(third, 1)\n")
    project.build()
    assert lds_sizes(output) == {"first": 20, "second": 32, "third": 4}
    assert cache_counts() == (0, 1)

    header.write_text("#define FIRST 50\n#define MORE\n")
    for _ in range(2):
        assert "@first" in project.build(fails=True)
