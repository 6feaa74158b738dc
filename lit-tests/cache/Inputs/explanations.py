import json
import os
import shutil
import subprocess
from pathlib import Path

from cached import HIP_HEADER, clang_command, entries, execute, hip, link
from llvm_tools import BINDIR, PLUGIN

SOURCE = """static DEVICE const int table[] = {1, 2, 3};
static DEVICE __attribute__((noinline)) int helper(int x) { return x * 3; }
KERNEL a(int *p) { *p = helper(*p); }
KERNEL b(int *p) { *p = table[*p]; }
KERNEL c(const char **p) { *p = "some words"; }
"""


def stats(*flags):
    command = ["amdgpu-rs", "cache", "stats", "--json", *flags]
    return json.loads(subprocess.check_output(command, env=os.environ | {"AMDGPU_RS_CACHE": "cache"}))


def after(source, *flags, before=(), **options):
    """Why units miss, when the last build was of SOURCE."""
    shutil.rmtree("cache")
    hip(SOURCE, *before, remarks=False)
    return hip(source, *flags, **options).reasons


first = hip(SOURCE)
assert first.reasons == dict.fromkeys("abc", "no earlier build of it is on record")
assert "0 hits, 4 misses (gfx90a)" in first.errors

# Compiles and links are counted, and so are those that take the ordinary path, without the user's file names.
hip(SOURCE, remarks=False)
link([hip(SOURCE, "-fgpu-rdc", "-emit-llvm", "-c", cache=None).output])
for flags in ["-g", "-gz"], ["-g", "-gz"], ["-S"]:
    assert "(gfx90a)" in hip(SOURCE, *flags).errors
counts = stats()
assert (counts["hits"], counts["misses"], counts["remote_hits"]) == (4, 8, 0), counts
assert counts["fallbacks"] == {
    "--compress-debug-sections": 2,
    "this step writes neither an object nor bitcode for a link": 1,
}, counts

assert after(SOURCE.replace("x * 3", "3 - x")) == {"a": "the function 'helper(int)' changed"}
assert after(SOURCE.replace("table[*p]", "table[*p] + 1")) == {"b": "the kernel 'b' changed"}
assert after(SOURCE.replace("{1, 2", "{1, 5")) == {"b": "the constant 'table' changed"}
assert after(SOURCE.replace("some", "other")) == {"c": 'the string "other words" is new'}
assert after(SOURCE + "KERNEL d(int *p) { *p = helper(2); }") == {
    "a": "the callers of 'helper(int)' in other units changed",
    "d": "no earlier build of it is on record",
}
assert after(SOURCE, "-O3")["a"] == "its flags gained '-O3', and its flags lost '-O2'"
assert after(SOURCE, PASSES="amdgpu-lower-module-lds<overlay>")["a"].startswith("its flags gained the pass")
assert after("\n" + SOURCE, "-g", before=["-g"])["b"] == "'b' moved in its file, and debug info or remarks record that"
other = Path(shutil.copy(PLUGIN, "other.so")).absolute()
with other.open("ab") as file:
    file.write(b"\0")
assert after(SOURCE, plugin=other)["a"] == "the compiler or the plugin changed"
other.unlink()
hip(SOURCE)
for entry in entries():
    entry.unlink()
assert hip(SOURCE).reasons["a"] == "its entry is no longer in the cache"


def in_checkout(name, *flags):
    folder = Path(name).absolute()
    folder.mkdir()
    (folder / "k.hip").write_text(HIP_HEADER + "KERNEL k(const char **p) { *p = __FILE__; }")
    command = clang_command(folder / "k.hip", *[flag.replace("@", str(folder)) for flag in flags])
    return execute(command, Path("cache").absolute(), {}, cwd=folder).reasons


in_checkout("one")
assert "__FILE__ is now" in (reason := in_checkout("two")["k"]) and "-fmacro-prefix-map" in reason
in_checkout("three", "-fmacro-prefix-map=@=.")
assert not in_checkout("four", "-fmacro-prefix-map=@=.")
in_checkout("five", "-g", "-fmacro-prefix-map=@=.")
assert "-ffile-prefix-map" in in_checkout("six", "-g", "-fmacro-prefix-map=@=.")["k"]
in_checkout("seven", "-g", "-ffile-prefix-map=@=.")
assert not in_checkout("eight", "-g", "-ffile-prefix-map=@=.")

# The time trace has each unit that was compiled.
if not Path(BINDIR, "stand-in").exists():
    hip(SOURCE, "-Xclang=-ftime-trace=trace.json", "-Xclang=-ftime-trace-granularity=0", cache="traced")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    for name in "abc":
        title = f"amdgpu-rs: the unit of '{name}'"
        assert [event["ph"] for event in events if event["name"] == title] == ["b", "e"]
        assert any(event["name"] == f"Total {title}" and event["dur"] > 0 for event in events)
