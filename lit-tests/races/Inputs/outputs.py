import json
import os
import re
import subprocess
from pathlib import Path

from advised import CLANG, advise, command, line_of
from llvm_tools import MAJOR, PLUGIN
from oracle import by_name, expect

SOURCE = """#define SYNC (__builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"), __builtin_amdgcn_s_barrier())
#define EXACTLY(n) __attribute__((amdgpu_flat_work_group_size(n, n)))
KERNEL EXACTLY(256) reverse(float *p) {
  __shared__ float line[256];
  line[THREAD] = p[THREAD]; // fill
  p[THREAD] = line[255 - THREAD]; // mirror
}
KERNEL tiles(float *p, bool is_scaled, int count) {
  __shared__ float tile[128];
  float sum = 0;
  for (int k = 0; k < count; ++k) {
    tile[THREAD] = p[128 * k + THREAD]; // load
    SYNC;
    sum += tile[127 - THREAD]; // add
  }
  p[THREAD] = is_scaled ? sum / 2 : sum;
}
KERNEL staged(float *p) {
  extern __shared__ float stage[];
  stage[THREAD] = p[THREAD];
  SYNC;
  p[THREAD] = stage[THREAD ^ 1];
}
KERNEL plain(float *p) { p[THREAD] = 0; }
"""
fill, mirror, load, add = (f"k.hip:{line_of(SOURCE, f'// {mark}')}" for mark in ("fill", "mirror", "load", "add"))
EXEMPT = '[[kernel]]\nmatch = "reverse"\nno-races = false\n'
TILES = '[[kernel]]\nmatch = "tiles"\nblock = 128\n'


def with_settings(text, *flags, parameters="", status=0):
    Path("s.toml").write_text(text)
    return advise(SOURCE, "-g", *flags, parameters=f"config=s.toml;{parameters}", status=status)


def warned(said):
    return re.findall(r"warning: amdgpu-resource-usage: kernel @(\w+)", said)


first = with_settings(TILES, "-Rpass-analysis=amdgpu-resource-usage", parameters="html=page.html")
(race,) = first.kernels["reverse"]["lds"]["races"]
expect(
    (race["variable"], race["byte"], race["assumes"], [(it["kind"], it["thread"]) for it in race["accesses"]]),
    ("reverse::line", 1020, [], [("write", 255), ("read", 0)]),
)
(sentence,) = first.lines("reverse", "WARNING")
expect(
    sentence,
    f"has an LDS race on reverse::line: in blocks of 256, thread 255 writes byte 1020 at {fill}, and thread 0 reads it at "
    f"{mirror}, with no barrier between. A barrier that all threads reach after {fill} and before {mirror} would part "
    "them. The search ran 2 of 2 LDS accesses [lds-race]",
)
expect(warned(first.said), ["reverse"])
remarks = re.findall(r"remark: (?:\S+ )?reverse: (.*)", first.said)
assert all(any(it.startswith(start) for it in remarks) for start in (sentence, "Races: 1 found")), first.said
(page,) = Path().glob("page*.html")
assert "has an LDS race on reverse::line" in page.read_text() and "1 found by running 2 of 2" in page.read_text()
(note,) = first.lines("tiles", "Note")
assert (
    "if argument 2 (is_scaled) = 1, argument 3 (count) = 16384:" in note
    and f"after {add} and before the loop returns to {load}" in note
), note
assert "for want of the block" in first.lines("staged", "Races")[0], first.said
expect((first.lines("plain", "Races"), first.kernels["plain"]["lds"]["races"]), ([], []))

# The gate fails only what needed no guess, and says what it could not see.
assert "@reverse [k.hip:3] fails no-races" in with_settings(TILES, parameters="no-races", status=1).said
assert "fails no-races" in with_settings("[budgets]\nno-races = true", status=1).said
# The stand-ins for clang 23 lack -Werror.
assert MAJOR >= 23 or "has an LDS race" in with_settings(TILES, "-Werror", status=1).said
passed = with_settings(TILES + EXEMPT, "-Werror", parameters="no-races")
assert "1 other meet no-races only as far as is known" in passed.said and passed.lines("reverse", "Note"), passed.said
assert (
    "fails no-races"
    in with_settings(TILES + "arguments = {2 = false, 3 = 2}\n" + EXEMPT, parameters="no-races", status=1).said
)
expect(with_settings(TILES + "arguments = {2 = true, 3 = 1}").kernels["tiles"]["lds"]["races"], [])
assert "has no integer at argument 1+8" in with_settings(TILES + 'arguments = {"1+8" = 1}').said
Path("bad.toml").write_text(TILES + "arguments = {count = 1}")
assert "line 4: 'count' names no argument" in command("report", "reports", "--config=bad.toml", status=2)

# The command judges a stored report alike, under its own settings.
with_settings(TILES)
assert "fails no-races" in command("check", "reports", "--no-races", status=1)
Path("exempt.toml").write_text(EXEMPT)
assert "only as far as is known" in command("check", "reports", "--no-races", "--config=exempt.toml")
Path("later.toml").write_text(EXEMPT + TILES.replace("128", "64"))
assert "its races were not looked for" in command("check", "reports", "--no-races", "--config=later.toml", status=1)
assert "not looked for in this launch" in command("report", "reports", "--config=later.toml")
assert "its races were not looked for" in command("check", "k.co", "--no-races", status=1)

# Later settings neither hide a finding nor count as searched.
STAGED = '[[kernel]]\nmatch = "staged"\nblock = 128\n'
SEVERAL = '[[kernel]]\nmatch = "tiles"\nlaunches = [{block = 96}, {block = 128}]\narguments = {2 = 0, 3 = 2}\n'
MANY = TILES.replace("block = 128", f"launches = [{', '.join(f'{{block = {n}}}' for n in [*range(8, 65, 8), 128])}]")
for compiled, later, is_answered in [
    (SEVERAL, TILES, False),
    (TILES, TILES + "arguments = {3 = 2}", False),
    (TILES + "arguments = {2 = 0, 3 = 1}", TILES + "arguments = {3 = 1}", True),
    (STAGED, STAGED + "dynamic-lds = 256", False),
    (STAGED + "dynamic-lds = 256", STAGED + "dynamic-lds = 128", False),
    (STAGED + "dynamic-lds = 512", STAGED + "dynamic-lds = 512", True),
    (TILES, TILES + "dynamic-lds = 512", True),
    (MANY, TILES, False),
    (MANY, MANY, True),
]:
    with_settings(compiled)
    Path("later.toml").write_text(EXEMPT + later)
    said = command("check", "reports", "--no-races", "--config=later.toml", status=int(not is_answered))
    expect("its races were not looked for" not in said, is_answered, later)
with_settings(STAGED + "dynamic-lds = 512")
Path("later.toml").write_text(EXEMPT + STAGED.replace("block = 128", "launches = [{}]"))
assert "left out for want of its block" in command("check", "reports", "--no-races", "--config=later.toml")

# A kernel without LDS may have a divergent barrier.
said = advise(SOURCE[: SOURCE.index("KERNEL")] + "KERNEL waits() { SYNC; }", parameters="no-races").said
assert "for want of the block" in said, said

# A cached build has the same findings, and a change of an argument is not a stale hit.
os.environ["AMDGPU_RS_CACHE"] = "cache"
for _ in range(2):
    cached = with_settings(TILES)
    expect(warned(cached.said), ["reverse"])
    for name, kernel in first.kernels.items():
        expect(
            [cached.kernels[name]["lds"][key] for key in ("races", "race_check")],
            [kernel["lds"][key] for key in ("races", "race_check")],
        )
expect(warned(with_settings(TILES + "arguments = {2 = 1, 3 = 2}").said), ["reverse", "tiles"])
del os.environ["AMDGPU_RS_CACHE"]

# One command takes the blocks, the dynamic LDS and the constant arguments from the host's launches.
os.environ["AMDGPU_RS_PLUGIN"] = str(PLUGIN)
STOCK = ["--", *map(str, CLANG[:-1]), "--offload-arch=gfx90a", "-c", "host.hip"]
for launch, assumes in [
    ("tiles<<<1, 128>>>(p, true, 2);", [[]]),
    ("tiles<<<1, 128>>>(p, n > 0, 1);", []),
    ("tiles<<<1, 128>>>(p, false, 1); tiles<<<1, 128>>>(p, false, n);", [["argument 3 (count) = 16384"]]),
]:
    Path("host.hip").write_text(f"{SOURCE}void run(float *p, int n) {{ {launch} staged<<<1, 128, 128>>>(p); }}")
    (report,) = json.loads(command("report", "--json", "-", *STOCK))["reports"]
    kernels = by_name(report["kernels"])
    expect([race["assumes"] for race in kernels["tiles"]["lds"]["races"]], assumes, launch)
said = command("check", "--no-races", *STOCK, status=1)
assert "outside stage, to which the launch gives 128 bytes: in blocks of 128, thread 32 writes 4 bytes" in said, said
assert f"host.hip:{line_of(SOURCE, '// fill')}" in said, said

# An entry's launches keep their own keys, beside an earlier entry and a recorded launch.
Path("host.hip").write_text(f"{SOURCE}void run(float *p) {{ staged<<<1, 64, 256>>>(p); }}")
entries = ["dynamic-lds = 256\n", "launches = [{block = 128, dynamic-lds = 512}]\n"]
Path("s.toml").write_text(EXEMPT + "".join(STAGED.replace("block = 128\n", keys) for keys in entries))
command("check", "--no-races", "--config=s.toml", *STOCK)

# A required shape wins over the settings.
Path("k.cl").write_text("""__attribute__((reqd_work_group_size(64, 2, 1))) kernel void tiles(global float *p) {
  local float s[128];
  unsigned t = __builtin_amdgcn_workitem_id_x() + 64 * __builtin_amdgcn_workitem_id_y();
  s[t] = p[t], p[t] = s[t ^ 64];
}""")
Path("s.toml").write_text(TILES.replace("128", "[128]"))
os.environ["AMDGPU_RS_PASSES"] = "amdgpu-resource-usage<config=s.toml;json=cl.json>"
flags = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", f"-fpass-plugin={PLUGIN}"]
subprocess.run([CLANG[0], *flags, "-c", "k.cl"], check=True)
said = command("check", *map(str, Path().glob("cl*.json")), "--no-races", status=1)
assert "has an LDS race" in said and "not looked for" not in said, said
