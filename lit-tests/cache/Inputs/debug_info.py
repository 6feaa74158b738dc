import hashlib
import re
from pathlib import Path

from cached import HIP_HEADER, clang_command, execute, hip
from llvm_tools import run

SOURCE = """namespace space { enum Colour { RED }; struct Pair { int a, b; }; }
using namespace space;
DEVICE Pair pair;
static inline DEVICE int twice(int x) { return 2 * x; }
KERNEL a(int *p) { static SHARED volatile int first[4], second[8]; first[*p] = second[*p] = twice(pair.a); }
KERNEL b(int *p) { *p = twice(1) + RED; }
"""


def check(done):
    run("llvm-dwarfdump", "--verify", done.output)
    checksums = set(re.findall(r"md5_checksum: (\w+)", run("llvm-dwarfdump", "--debug-line", done.output)))
    assert checksums == {hashlib.md5(Path("source.hip").read_bytes()).hexdigest()}, checksums
    for name in "first", "second", "pair":
        assert run("llvm-dwarfdump", f"--name={name}", done.output).count("DW_AT_location") == 1, name
    assert "DW_TAG_enumeration_type" in run("llvm-dwarfdump", "--name=Colour", done.output)
    return done


assert check(hip(SOURCE, "-g")).counts == (0, 3)
assert check(hip(SOURCE.replace("twice(1)", "twice(5)"), "-g")).counts == (2, 1)
assert check(hip(SOURCE.replace("KERNEL b", "\nKERNEL b"), "-g")).counts == (2, 1)
assert check(hip(SOURCE, "-g", "-O0")).counts == (0, 3)

for checkout, misses in [("here", 3), ("there", 1)]:
    folder = Path(checkout).absolute()
    folder.mkdir()
    (folder / "source.hip").write_text(HIP_HEADER + SOURCE)
    command = clang_command(folder / "source.hip", "-g", f"-ffile-prefix-map={folder}=/project")
    command.remove("-cuid=test")
    assert execute(command, Path("team").absolute(), {}, cwd=folder).misses == misses
