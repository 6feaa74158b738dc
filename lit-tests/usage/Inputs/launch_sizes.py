import json
from pathlib import Path

from advised import advise, command, lines_under
from oracle import expect

SOURCE = """
KERNEL staged(char *data) {
  __shared__ volatile char bytes[BYTES];
  bytes[THREAD] = *data;
}
KERNEL supplied(char *data) {
  extern __shared__ volatile char given[];
  given[THREAD] = *data;
}
KERNEL lean(char *data) { *data = 0; }
"""


def waves(advised):
    return {name: (k["bounds"]["occupancy"], k["occupancy"]["waves"]) for name, k in advised.kernels.items()}


def agrees_with_the_command(advised, *flags):
    table = command("report", "k.co", *flags)
    for name in advised.kernels:
        for heading in "Waves", "Block":
            expect(lines_under(table, name, heading), advised.lines(name, heading), name)


# Five times 13,000 bytes fit 64 KiB, but five times 26 granules of 512 do not.
unknown = advise(SOURCE, "-DBYTES=13000")
expect(waves(unknown), {"staged": ("at_most", 8), "supplied": ("at_most", 8), "lean": ("at_most", 8)})
# Two groups of twelve waves fit on four SIMDs, and a third does not.
expect(unknown.kernels["lean"]["occupancy"]["worst_block"], {"block": 768, "waves": 6})
expect(unknown.lines("staged", "Block"), ["waves by block size: 1 at 64, 2 at 128, 4 at 256, 8 at 512, 8 at 1024"])
agrees_with_the_command(unknown)
gated = advise(SOURCE, "-DBYTES=13000", parameters="min-occupancy=5")
assert "@staged" in gated.said.split("Resource usage of")[0], "a budget that passes on a best case says so"

Path("launches.toml").write_text(
    '[[kernel]]\nmatch = "*"\nblock = [16, 16]\ndynamic-lds = 0\n[[kernel]]\nmatch = "supplied"\ndynamic-lds = 30000\n'
)
known = advise(SOURCE, "-DBYTES=13000", parameters="config=launches.toml")
expect(waves(known), {"staged": ("exact", 4), "supplied": ("exact", 2), "lean": ("exact", 8)})
expect(
    known.lines("staged", "Waves"), ["4 of 8 waves in blocks of 256, limited by LDS; free 200 LDS bytes for 5 waves"]
)
agrees_with_the_command(known, "--config", "launches.toml")
said = command("check", "k.co", "--config", "launches.toml", "--min-occupancy", "5", status=1)
said += advise(SOURCE, "-DBYTES=13000", parameters="config=launches.toml;min-occupancy=5", status=1).said
assert said.count("min-occupancy=5") + said.count("--min-occupancy 5") >= 4, said

# The saving is enough, and one byte less is not.
for freed, right in (200, 5), (199, 4):
    smaller = advise(SOURCE, f"-DBYTES={13000 - freed}", parameters="config=launches.toml")
    expect(waves(smaller)["staged"], ("exact", right))

# A report of the first release has llc's figure, which knows no granules.
EXACT = SOURCE.split("KERNEL supplied")[0].replace("KERNEL", "KERNEL BOUND(256)")
advise(EXACT, "-DBYTES=13000")
(path,) = Path("reports").iterdir()
stored = json.loads(path.read_text())
for kernel in stored["kernels"]:
    kept = ["max_waves", "wave_size", "min_workgroup_size", "max_workgroup_size", "limiters", "next_step", "advice"]
    kernel["occupancy"] = {key: kernel["occupancy"][key] for key in kept} | {"waves": 5, "needed_waves": 5}
    kernel["bounds"]["occupancy"] = "exact"
Path("old").mkdir()
Path("old", path.name).write_text(json.dumps(stored))
for size, status in (13000, 0), (17000, 1):
    advise(EXACT, f"-DBYTES={size}")
    said = command("check", "k.co", "--baseline", "old", status=status)
    said += advise(EXACT, f"-DBYTES={size}", parameters="baseline=old/", status=status).said
    assert said.count("from 4 to 3 waves") == 2 * status, said
