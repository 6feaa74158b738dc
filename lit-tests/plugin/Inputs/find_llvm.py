import os
import subprocess
import sys
from pathlib import Path


def fake(name, version, headers="."):
    path = Path(name).absolute()
    path.write_text(f'#!/bin/sh\nif [ "$1" = --version ]; then echo {version}; else echo {headers}; fi\n')
    path.chmod(0o755)
    return str(path)


def find(*arguments, fails=False, **variables):
    environment = {"PATH": f"{Path.cwd()}:{os.defpath}", **variables}
    done = subprocess.run([sys.argv[1], *arguments], env=environment, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done
    return (done.stdout + done.stderr).strip()


Path("llvm/IR/Module.h").touch()
newest, old, bare = fake("llvm-config", "22.0.0git"), fake("old", "18.1.8"), fake("bare", "20.1.0", "missing")
usable = fake("a b", "19.1.7")
fake("llvm-config-21", "21.1.8")

assert find() == find("", old) == find("", LLVM_CONFIG=usable) == "llvm-config"
assert find(LLVM_CONFIG=usable) == find("", usable) == find(usable, newest) == usable
assert find("21").endswith(("llvm-config-21", "llvm-21/bin/llvm-config"))
assert f"{old} (it is LLVM 18.1.8)" in find(LLVM_CONFIG=old, fails=True)
assert "install llvm-20-dev" in find(bare, usable, fails=True)
assert "found none at: ./missing." in find("./missing", fails=True)
