import shutil

from project import CLANG, HIP, ROOT, Project, install

# full.hip builds only with the plugin.
FILES = [ROOT / "lit-tests/toolchains/Inputs" / name for name in ["full.hip", "hip.h"]]
START = """
project(P LANGUAGES HIP)
find_package(AmdgpuRs REQUIRED)
add_compile_options(-nogpuinc -nogpulib -Werror)
add_link_options(-Werror)
add_library(full SHARED full.hip)
"""
COLUMN = """#include "hip.h"
__global__ void column(int *p) {
  __shared__ int tile[64][32];
  tile[p[1]][p[2]] = p[3];
  p[0] = tile[__builtin_amdgcn_workitem_id_x()][0];
}
"""

install()
for generator in ["Ninja", "Unix Makefiles"]:
    project = Project(generator, START, FILES)
    project.configure(*HIP, generator=generator)
    assert "exceeds limit" in project.build(fails=True)

    project.write(START + "target_link_libraries(full AmdgpuRs::HIP)")
    project.build()

    # Changed settings take effect although no source has changed.
    project.write(START + "amdgpu_rs_add_report(full MAX_LDS 65536)")
    project.build()
    reports = project.binary / "full-reports"
    names = sorted(path.name for path in reports.iterdir())
    assert names == ["report-full.hip-gfx90a.html", "report-full.hip-gfx90a.json"], names

    project.write(START + "amdgpu_rs_add_report(full MAX_LDS 65535)")
    assert "@full" in project.build(fails=True)

    (project.source / "gpu.toml").write_text('[[kernel]]\nmatch = "*"\nblock = 1024\n')
    project.write(START + "amdgpu_rs_add_report(full MIN_OCCUPANCY 4 CONFIG gpu.toml)")
    project.build()
    (project.source / "gpu.toml").write_text('[[kernel]]\nmatch = "*"\nblock = 256\n')
    assert "under min-occupancy=4" in project.build(fails=True)

    (project.source / "column.hip").write_text(COLUMN)
    with_column = START + "target_sources(full PRIVATE column.hip)\n"
    with_column += "set_source_files_properties(column.hip PROPERTIES COMPILE_OPTIONS -O2)\n"
    project.write(with_column + "amdgpu_rs_add_report(full MAX_BANK_WAYS 31 DIRECTORY banks)")
    assert "32 ways, over max-bank-ways=31" in project.build(fails=True)

    project.write(START + "amdgpu_rs_add_report(full BASELINE old)")
    assert "old/report-full.hip-gfx90a.json" in project.build(fails=True)
    shutil.copytree(reports, project.source / "old")
    project.build()

    project.write(START + 'amdgpu_rs_set_passes(full "amdgpu-lower-module-lds<strategy=table;bad>")')
    assert "unknown parameter 'bad'" in project.build(fails=True)

# HIP compiled as C++, as with hip::device; here the link does the lowering.
as_cxx = Project("as C++", files=FILES)
as_cxx.write("""
project(P LANGUAGES CXX)
find_package(AmdgpuRs REQUIRED)
add_library(full SHARED full.hip)
set_source_files_properties(full.hip PROPERTIES LANGUAGE CXX)
target_compile_options(full PRIVATE -xhip -nogpuinc -nogpulib -fgpu-rdc --offload-arch=gfx90a)
target_link_options(full PRIVATE --hip-link -no-hip-rt -nogpulib -fgpu-rdc --offload-arch=gfx90a)
amdgpu_rs_add_report(full DIRECTORY out)
""")
# The plugin cannot tell that this copy is clang, so only CMake can name the library.
unknown_driver = as_cxx.source / "bin/c++"
unknown_driver.parent.mkdir()
# A relocatable clang, such as conda-forge's, finds its libraries from its own folder.
(as_cxx.source / "lib").symlink_to(CLANG.parents[1] / "lib")
shutil.copy(CLANG, unknown_driver)
as_cxx.configure(
    f"-DCMAKE_CXX_COMPILER={unknown_driver}",
    f"-DCMAKE_CXX_FLAGS=--target=x86_64-linux-gnu --sysroot=/ -B{CLANG.parent}",
)
as_cxx.build()
assert (as_cxx.binary / "out/report-libfull.so-gfx90a.json").is_file()
