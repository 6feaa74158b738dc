import os
import re

from project import HIP, PREFIX, ROOT, Project, cache_counts, command, install

SOURCE = "".join(f'extern "C" __attribute__((global)) void k{n}(int *p) {{ *p = {n}; }}\n' for n in range(3))
SOURCE = f'#include "{ROOT}/lit-tests/toolchains/Inputs/hip.h"\n{SOURCE}'
START = """
project(P LANGUAGES HIP)
find_package(AmdgpuRs REQUIRED)
add_compile_options(-nogpuinc -nogpulib -Werror -Rpass=amdgpu-rs-cache)
add_link_options(-Werror)
add_library(k SHARED k.hip)
target_link_libraries(k AmdgpuRs::HIP)
"""
RELOCATABLE = """
target_compile_options(k PRIVATE -fgpu-rdc)
target_link_options(k PRIVATE -fgpu-rdc "SHELL:-Xoffload-linker -mllvm=-pass-remarks=amdgpu-rs-cache")
"""


def make(name, text, *options, generator="Ninja"):
    project = Project(name, text)
    (project.source / "k.hip").write_text(SOURCE)
    project.configure(*HIP, *options, generator=generator)
    return project


def misses(output):
    """Of the last step that used the cache."""
    return int(re.findall(r"hits?, (\d+) miss", output)[-1])


def rebuild(project):
    command("cmake", "--build", project.binary, "--target", "clean")
    return project.build()


install()
[plugin] = PREFIX.glob("lib/amdgpu-rs-*/libamdgpu_rs.so")
for generator in ["Ninja", "Unix Makefiles"]:
    options = ["-DAMDGPU_RS_CACHE=ON", "-DCMAKE_HIP_COMPILER_LAUNCHER=ccache"]
    project = make(generator, START, *options, generator=generator)
    command("ccache", "--clear", "--zero-stats")
    assert misses(project.build()) == 4 and (project.binary / "amdgpu-rs-cache").is_dir()
    rebuild(project)
    assert cache_counts() == (1, 1)
    (project.source / "k.hip").write_text(SOURCE.replace("= 1;", "= 11;"))
    assert misses(project.build()) == 1 and cache_counts() == (0, 1)

    # The build tool and ccache both notice another plugin at the same path.
    assert "Building" not in project.build()
    with plugin.open("ab") as file:
        file.write(b"\0")
    assert misses(project.build()) == 4 and cache_counts() == (0, 1)

    # ccache stays in use, and tells one list of passes from another.
    for strategy, counts in [("table", (0, 1)), ("module", (0, 1)), ("table", (1, 0))]:
        project.write(START + f'amdgpu_rs_set_passes(k "amdgpu-lower-module-lds<strategy={strategy};no-super-align>")')
        project.build()
        assert cache_counts() == counts, strategy

    # A hit in ccache would write no report.
    project.write(START + "amdgpu_rs_add_report(k)")
    assert "keeps its compiler launcher" in project.configure(generator=generator)
    project.build()
    report = project.binary / "k-reports/report-k.hip-gfx90a.json"
    report.unlink()
    assert misses(rebuild(project)) == 0 and report.is_file()

# Launchers of each kind are kept, even if they are set last.
launchers = """
amdgpu_rs_add_report(k)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "log rule")
set_property(DIRECTORY PROPERTY RULE_LAUNCH_LINK "log link")
set_property(TARGET k PROPERTY HIP_COMPILER_LAUNCHER log compiler ccache)
"""
project = make("relocatable", START + RELOCATABLE + launchers, "-DAMDGPU_RS_CACHE=my, (kernels)")
(project.source / "log").write_text('#!/bin/sh\necho "launched by $1"\nshift\nexec "$@"\n')
(project.source / "log").chmod(0o755)
os.environ["PATH"] += os.pathsep + str(project.source)
cache_counts()
output = project.build()
assert re.findall(r"launched by (\w+)", output) == ["rule", "compiler", "link"], output
assert misses(output) == 4 and (project.binary / "my, (kernels)").is_dir()
(project.binary / "k-reports/report-libk.so-gfx90a.json").unlink()
assert misses(rebuild(project)) == 0 and cache_counts() == (1, 1)
assert (project.binary / "k-reports/report-libk.so-gfx90a.json").is_file()
