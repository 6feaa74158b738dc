import glob
import re
import subprocess

from llvm_tools import MAJOR, PLUGIN

others = {int(re.search(r"\d+", path)[0]): path for path in glob.glob("/usr/lib/llvm-*/bin/opt")}
others.pop(MAJOR, None)
assert others, "this test needs a second LLVM; run scripts/setup --tests"
for major, opt in others.items():
    command = [opt, "-load-pass-plugin", PLUGIN, "-passes=amdgpu-lower-module-lds", "-disable-output"]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 1, (opt, done.returncode, done.stderr)
    assert re.search(rf"built for LLVM {MAJOR}\..* loaded into LLVM {major} ", done.stderr), done.stderr
