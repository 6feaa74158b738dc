import os
import subprocess
import sys
from pathlib import Path


def script(name, body):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def fake(name, version, headers="."):
    answers = f'--version) echo {version} ;; --bindir) dirname "$0" ;; *) echo {headers} ;;'
    return script(name, f'case "$1" in {answers} esac')


def compiler(name, banner, installed):
    return script(name, f"echo '{banner}'; echo 'InstalledDir: {Path(installed).absolute()}'")


def find(*arguments, fails=False, **variables):
    environment = {"PATH": f"{Path.cwd()}:{os.defpath}", **variables}
    done = subprocess.run([sys.argv[1], *arguments], env=environment, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done
    return (done.stdout + done.stderr).strip()


Path("llvm/IR/Module.h").touch()
newest, old, bare = fake("llvm-config", "23.0.0git"), fake("old", "18.1.8"), fake("bare", "20.1.0", "missing")
usable = fake("a b/llvm-config", "19.1.7")
clang, old_clang = compiler("clang", "Debian clang version 19.1.7", "a b"), compiler("c18", "clang version 18.1.8", ".")
fake("llvm-config-21", "21.1.8")

assert find() == find("", old_clang) == find("", "g++") == find("", LLVM_CONFIG=usable) == "llvm-config"
assert find(LLVM_CONFIG=usable) == find("", clang) == find(clang) == find(usable, newest) == usable
assert find("21").endswith(("llvm-config-21", "llvm-21/bin/llvm-config"))
assert find(compiler("c21", "clang version 21.1.8", ".")) == find("21")
assert f"{old} (it is LLVM 18.1.8)" in find(LLVM_CONFIG=old, fails=True)
assert f"{old_clang} (it is clang 18)" in find(old_clang, fails=True)
assert "ROCm 6.4 or later" in find(old_clang, fails=True)
assert "install llvm-20-dev" in find(bare, clang, fails=True)
assert "found none at: ./missing." in find("./missing", fails=True)

later = fake("later", "24.0.0git")
assert find(later).splitlines() == [later, "LLVM 24.0.0git is untested: amdgpu-rs is tested with LLVM 19 to 23"]

# ROCm has no llvm-config beside its compilers, and another LLVM of its major will not do.
BANNER = "AMD clang version 23.0.0git (roc-10.0.0)"
compiler("rocm/lib/llvm/bin/amdclang++", BANNER, "rocm/lib/llvm/bin")
amdclang = compiler("rocm/bin/amdclang++", BANNER, "rocm/lib/llvm/bin")
hipcc = script("rocm/bin/hipcc", f"echo 'HIP version: 10.0.0'; exec '{amdclang}'")


def check_names_amds_package(*arguments):
    said = find(*arguments, fails=True)
    assert "rocm/lib/llvm/bin/llvm-config" in said and "rocm-llvm-dev" in said, said
    assert "Debian" not in said and "llvm-23-dev" not in said, said


check_names_amds_package(hipcc)
config = fake("rocm/lib/llvm/bin/llvm-config", "23.0.0git", "missing")
for arguments in [hipcc], [amdclang], ["", hipcc], [config]:
    check_names_amds_package(*arguments)
fake(config, "23.0.0git")
assert find(hipcc) == find("", amdclang) == find(LLVM_CONFIG="hipcc", PATH=f"rocm/bin:{os.defpath}") == config
