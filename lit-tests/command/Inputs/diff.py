import re
from pathlib import Path

from command import ROOT, build, command, kernel
from oracle import expect


def changes(old, new):
    lines = command("diff", old, new).split("\nCode on")[0].splitlines()[3:]
    return [tuple(re.split(r"  +", line)[::2]) for line in lines]


build("old/a.o", kernel("moved"), kernel("slower"), kernel("slowest"), kernel("faster", vgprs=100), kernel("gone"))
build("old/b.o", kernel("deeper"), kernel("wider"))
build("new/c.o", kernel("moved"), kernel("deeper", stack=1024), kernel("wider", vgprs=40), kernel("added"))
build("new/a.o", kernel("slower", vgprs=70), kernel("slowest", vgprs=200), kernel("faster"))
WANTED = [("worse", "slowest"), ("worse", "slower"), ("worse", "deeper"), ("changed", "wider")]
WANTED += [("new", "added"), ("better", "faster"), ("gone", "gone")]
command("report", "old", "--json", "old.json")
for old in ("old", "old.json"):
    expect(changes(old, "new"), WANTED)
expect(command("diff", "old.json", "old"), "No kernel has changed (7 compared)\n")
assert "first 2 of 7 changes" in command("diff", "old", "new", "--top", "2")

markdown = command("diff", "old", "new", "--markdown")
assert markdown.startswith("**Kernels: 3 worse, 1 changed, 1 new, 1 better, 1 gone, 1 unchanged**\n"), markdown
assert "| **worse** | `gfx90a` | `slowest` | waves 8 -> 2, VGPRs 8 -> 200 |" in markdown, markdown
assert "| `` a\\|`<b> `` |" in command("diff", "old", build("odd.o", kernel("a|`<b>")), "--markdown")

# Namesakes are told apart by their files, and else by their figures.
for folder, files in {
    "1": {"x/k": 8, "y/k": 100},
    "2": {"x/k": 100, "y/k": 8},
    "3": {"p": 100, "q": 8, "r": 8},
}.items():
    for name, vgprs in files.items():
        build(f"{folder}/{name}.o", kernel("k", vgprs=vgprs))
expect(changes("1", "2"), [("worse", "k"), ("better", "k")])
expect(changes("1", "3"), [])
static = [build(f"{hash}.o", kernel(f"_ZL1kv.intern.{hash}", vgprs=vgprs)) for hash, vgprs in [("a1", 8), ("b2", 99)]]
expect([verdict for verdict, _ in changes(*static)], ["worse"])
expect(changes("1/x/k.o", build("other.o", kernel("k"), gpu="gfx942")), [("new", "k"), ("gone", "k")])

# The first release's report, against a binary.
source = (ROOT / "lit-tests/usage/Inputs/evolving.ll").read_text().replace("HELPER", "7").replace("NAME", "alone")
released = ROOT / "lit-tests/usage/Inputs/report-v1.json"
expect(changes(released, build("worse.o", source.replace("ALONE", "99")))[0], ("worse", "alone"))
command("check", build("same.o", source.replace("ALONE", "69")), "--baseline", released)

# Neither a new limiter nor a new kind of finding keeps a later release's report from being read.
later = released.read_text().replace('"hardware"', '"novel"').replace('"callee_spills"', '"novel"')
Path("later.json").write_text(later)
expect(changes(released, "later.json"), [])
