"""Has opt claim other versions, through a preloaded library."""

import os
import subprocess
import sys
from pathlib import Path

from llvm_tools import BINDIR, MAJOR, PLUGIN, run

PATCH = int(run("llvm-config", "--version").split(".")[2])
FIRST, SECOND = "1234abcd" * 5, "9876fedc" * 5

Path("claims.cpp").write_text("""
#include <cstdio>
#include <cstdlib>
#include <string>
extern "C" void LLVMGetVersion(unsigned *A, unsigned *B, unsigned *C) { sscanf(getenv("VERSION"), "%u.%u.%u", A, B, C); }
namespace clang { std::string getClangFullVersion() { return getenv("BANNER"); } }
""")
subprocess.run(["g++", "-shared", "-fPIC", "claims.cpp", "-o", "claims.so"], check=True)


def refusal(version, banner="", **variables):
    """Empty if the plugin's pass ran."""
    command = [f"{BINDIR}/opt", "-load-pass-plugin", PLUGIN, "-passes=amdgpu-expand-constexprs", "-disable-output"]
    claims = {"LD_PRELOAD": "./claims.so", "VERSION": f"{MAJOR}.{version}", "BANNER": banner}
    done = subprocess.run(command, env=os.environ | claims | variables, input="", capture_output=True, text=True)
    assert done.returncode == done.stderr.startswith("error: amdgpu-rs: this plugin was built for"), done
    return done.stderr


assert not refusal("1.1")
assert not refusal("1.1", f"Fedora clang version {MAJOR}.1.1 (repository {FIRST})")
assert f"loaded into LLVM {MAJOR}.2.0 " in refusal("2.0")
assert f"loaded into LLVM {MAJOR}.0.0 " in refusal("0.0")

fork = f"AMD clang version {MAJOR}.1.{PATCH} (roc-9.0.0 {FIRST})"
# Only the banner can be disguised, and a build that records its revision would find that in the library.
if (
    "#define LLVM_REVISION"
    not in Path(run("llvm-config", "--includedir").strip(), "llvm/Support/VCSRevision.h").read_text()
):
    assert "another revision" in refusal(f"1.{PATCH}", fork)
assert not refusal(f"1.{PATCH}", fork, AMDGPU_RS_TRUST_REVISIONS=FIRST)

if "snapshots" in sys.argv:
    built = {"AMDGPU_RS_TEST_BUILT_FOR": f"{MAJOR}.0.0git {FIRST}"}
    same, other = (f"AMD clang version {MAJOR}.0.0git (roc-9.0.0 {revision})" for revision in (FIRST, SECOND))
    assert not refusal("0.0", same, **built)
    said = refusal("0.0", other, **built)
    assert FIRST in said and SECOND in said and "AMDGPU_RS_TRUST_REVISIONS" in said, said
    assert not refusal("0.0", other, **built, AMDGPU_RS_TRUST_REVISIONS=SECOND[:12])
    assert refusal("1.1", **built)
