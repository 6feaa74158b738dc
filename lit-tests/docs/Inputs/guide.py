"""Follows a page as a reader would, with Debian's hipcc on the tested clang.

```cpp NAME      is saved under that name
```sh            is run. Its last command must exit with N if `status=N` follows the fence. `untested` there skips it
```text          has lines that the block before it must print, in this order. `...` stands for any text
"""

import json
import os
import re
import subprocess
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN
from markdown import ROOT, blocks, section

WORK = Path.cwd()
Path("bin").mkdir()
# The name that this hipcc looks for.
Path("bin/clang++-15").symlink_to(f"{BINDIR}/clang++")
Path("examples").symlink_to(ROOT / "examples")
os.environ.update(
    HOME=str(WORK),
    AMDGPU_RS_PLUGIN=PLUGIN,
    HIP_CLANG_PATH=str(WORK / "bin"),
    HIPCC_COMPILE_FLAGS_APPEND="--config=examples/debian12/hip.cfg",
    CMAKE_TOOLCHAIN_FILE=str(ROOT / "examples/debian12/toolchain.cmake"),
)

# The reader's own project, for the recipes.
Path("own.hip").write_text("#include <hip/hip_runtime.h>\n__global__ void own(int *p) { *p = 1; }\n")
Path("Makefile").write_text("own.o: own.hip\n\t$(HIPCC) --offload-arch=gfx90a -c $< -o $@\n")
Path("CMakeLists.txt").write_text(
    "cmake_minimum_required(VERSION 3.21)\nproject(Own LANGUAGES HIP)\nadd_library(own OBJECT own.hip)\n"
)


def run(script, status):
    *first, last = script.splitlines()
    lines = [*(f"{line} || exit 99" for line in first), last]
    done = subprocess.run(["sh", "-c", "\n".join(lines)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{script}exited {done.returncode}:\n{done.stdout}"
    return done.stdout


def expect(wanted, printed):
    lines = iter(printed.splitlines())
    for line in wanted.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert line == "..." or any(re.fullmatch(pattern, it) for it in lines), f"no line\n{line}\nin\n{printed}"


def follow(text):
    """Returns how many blocks were run."""
    count, printed = 0, ""
    for (language, *words), body in blocks(text):
        if language == "cpp":
            Path(words[0]).write_text(body)
        elif language == "text":
            expect(body, printed)
        elif language == "sh" and words != ["untested"]:
            printed = run(body, int(words[0].removeprefix("status=")) if words else 0)
            count += 1
    return count


def host_compiles():
    counts = json.loads(subprocess.check_output(["amdgpu-rs", "cache", "stats", "--json"]))
    return counts["host_hits"] + counts["host_misses"]


steps, *recipes = (ROOT / "docs/guide.md").read_text().split("\n### ")
assert follow(steps)
for recipe in recipes:
    before = host_compiles()
    is_run = not recipe.partition("\n")[0].endswith("(not run)")
    assert bool(follow(recipe)) == is_run and host_compiles() == before + is_run, recipe
assert follow(section((ROOT / "docs/resource-usage.md").read_text(), "Reading the table"))
assert follow((ROOT / "docs/races.md").read_text())
