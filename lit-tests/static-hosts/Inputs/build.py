"""build.py lld|cc1 OUTPUT [LINKER FLAG...]: links a host from LLVM's static archives, unless it is up to date."""

import subprocess
import sys
from pathlib import Path

from llvm_tools import BINDIR, run

here = Path(__file__).parent
host, output, flags = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
sources = [here / f"{host}.cpp", here / "polly.cpp"]
if output.exists() and all(path.stat().st_mtime < output.stat().st_mtime for path in [*sources, Path(__file__)]):
    sys.exit()

libdir = Path(run("llvm-config", "--libdir").strip())
own = [libdir / "liblldELF.a", libdir / "liblldCommon.a"] if host == "lld" else sorted(libdir.glob("libclang[A-Z]*.a"))
llvm = [word for word in run("llvm-config", "--link-static", "--libs", "--system-libs").split() if "Polly" not in word]
output.parent.mkdir(parents=True, exist_ok=True)
compile_flags = run("llvm-config", "--cxxflags").split()
link_flags = [f"-B{BINDIR}", "-fuse-ld=lld", "-s", f"-L{libdir}", f"-Wl,-rpath,{libdir}", *flags]
subprocess.run(["g++", "-w", *compile_flags, *sources, *link_flags, *own, *llvm, "-o", output], check=True)
