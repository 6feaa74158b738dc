#!/usr/bin/env python3
"""Times amdgpu_rs_add_code_object on a bitcode module, beside one clang and one lld without the plugin."""

import argparse
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, Command, add_llvm_argument, run

PROJECT = """\
cmake_minimum_required(VERSION 3.21)
project(SplitBuild LANGUAGES NONE)
find_package(AmdgpuRs REQUIRED)
amdgpu_rs_add_code_object(split SOURCES "${MODULE}" ARCHITECTURE ${GPU} PARTS ${PARTS} OPTIMIZATION ${LEVEL}
  GROUPING balanced)
"""


def seconds(*commands: Command) -> float:
    start = time.perf_counter()
    for command in commands:
        run(command)
    return time.perf_counter() - start


def kernels(bindir: Path, code_object: Path) -> list[str]:
    return sorted(re.findall(r"\.symbol: +(\S+)", run([bindir / "llvm-readelf", "--notes", code_object])))


def configure(arguments: argparse.Namespace, work: Path) -> None:
    """Installs the plugin, and sets up the split build in work/build."""
    cargo_files = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
    package = {
        "CMAKE_INSTALL_PREFIX": work / "prefix",
        "AMDGPU_RS_LLVM_CONFIG": arguments.llvm / "llvm-config",
        "AMDGPU_RS_CARGO_TARGET_DIR": cargo_files,
    }
    if arguments.plugin:
        (work / "release").mkdir()
        (work / "release" / "libamdgpu_rs.so").symlink_to(arguments.plugin.resolve())
        package |= {"AMDGPU_RS_CARGO": "/bin/true", "AMDGPU_RS_CARGO_TARGET_DIR": work}
    project = {
        "CMAKE_PREFIX_PATH": work / "prefix",
        "MODULE": arguments.module.resolve(),
        "GPU": arguments.gpu,
        "PARTS": arguments.parts,
        "LEVEL": arguments.level,
    }
    cmake = ["cmake", "-G", "Ninja"]
    run([*cmake, "-S", ROOT / "cmake", "-B", work / "package", *(f"-D{k}={v}" for k, v in package.items())])
    run(["ninja", "-C", work / "package", "install"])
    (work / "CMakeLists.txt").write_text(PROJECT)
    run([*cmake, "-S", work, "-B", work / "build", *(f"-D{k}={v}" for k, v in project.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("module", type=Path, help="optimized bitcode for amdgcn")
    add_llvm_argument(parser)
    parser.add_argument("--plugin", type=Path, help="if not given, a release build is made")
    parser.add_argument("--gpu", default="gfx90a", help="the GPU that the module was compiled for")
    parser.add_argument("--level", default="2", choices="0123", help="code generation's -O level")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="Ninja's -j")
    parser.add_argument("--parts", type=int, help="if not given, as many as jobs")
    parser.add_argument("--runs", type=int, default=3, help="the best run of each build counts")
    arguments = parser.parse_args()
    arguments.parts = arguments.parts or arguments.jobs

    with tempfile.TemporaryDirectory() as folder:
        work, bindir = Path(folder), arguments.llvm
        configure(arguments, work)
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={arguments.gpu}", "-nogpulib", f"-O{arguments.level}"]
        compile_whole = [bindir / "clang", *target, "-Xclang=-disable-llvm-passes", "-c", arguments.module]
        whole, split = [], []
        for _ in range(arguments.runs):
            link = [bindir / "ld.lld", "-shared", work / "whole.o", "-o", work / "whole.hsaco"]
            whole.append(seconds([*compile_whole, "-o", work / "whole.o"], link))
            run(["ninja", "-C", work / "build", "clean"])
            split.append(seconds(["ninja", "-C", work / "build", f"-j{arguments.jobs}"]))
        names = kernels(bindir, work / "whole.hsaco")
        if names != kernels(bindir, work / "build" / "split.hsaco"):
            sys.exit("the two code objects hold different kernels")

    print(
        f"{arguments.module.name}: {len(names)} kernels, unsplit {min(whole):.1f} s, "
        f"{arguments.parts} parts on {arguments.jobs} jobs {min(split):.1f} s, ratio {min(split) / min(whole):.2f}"
    )


if __name__ == "__main__":
    main()
