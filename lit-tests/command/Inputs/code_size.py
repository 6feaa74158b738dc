import json
import re

from command import build, command, kernel, rows, run_pass
from llvm_tools import run
from oracle import by_name, expect


def sized(name, nops):
    return kernel(name).replace('sideeffect ""', f'sideeffect ".fill {nops}, 4, 0xbf800000"')


ONE, TWO = "_ZN3lib4scanILi1EEEvv", "_ZN3lib4scanILi2EEEvv"
KERNELS = [sized(ONE, 99), sized(TWO, 199), sized("copy", 249)]
SIZES = {ONE: 400, TWO: 800, "copy": 1000}
run("ld.lld", "-shared", "-s", build("old/a.o", *KERNELS), "-o", "stripped.co")
for path in ("old/a.o", "stripped.co"):
    expect([(row["name"], int(row["code_bytes"])) for row in rows(path, "--sort=code")][::-1], list(SIZES.items()))
measured = by_name(json.loads(run_pass("json=-", *KERNELS).stdout)["kernels"])
expect({name: k["code_bytes"] for name, k in measured.items()}, SIZES)
assert "Template" not in command("report", "old") and "Template" in command("report", "old", "--sort=code")

build("old/b.o", sized(ONE, 99), sized("copy", 4))
build("old/c.o", sized(ONE, 99), gpu="gfx942")
totals = json.loads(command("report", "old", "--json", "-"))["code_size"]
BY_GPU, BY_TEMPLATE = (
    [("gfx90a", 5, 2620, 400), ("gfx942", 1, 400, 0)],
    [("lib::scan", 4, 2000, 400), ("copy", 2, 1020, 0)],
)
expect([[tuple(total.values()) for total in totals[key]] for key in ("by_gpu", "by_template")], [BY_GPU, BY_TEMPLATE])
printed = re.findall(r"^ +(\d+) +(\d+) +(\d+)  (\S+)$", command("report", "old"), re.M)
expect([(name, *map(int, figures)) for *figures, name in printed], BY_GPU + BY_TEMPLATE)

command("report", "old", "--json", "list.json", "--write-baseline", "short.json")
build("new/a.o", sized(ONE, 99), sized(TWO, 299), sized("copy", 249), sized("added", 999))
build("new/b.o", sized(ONE, 99), sized("copy", 4))
build("new/c.o", sized(ONE, 49), gpu="gfx942")
for old in ("old", "list.json", "short.json"):
    said = command("diff", old, "new", "--sort=code")
    expect(
        re.findall(r"^(\w+) .* code (.*)", said, re.M),
        [("new", "4000"), ("changed", "800 -> 1200"), ("better", "400 -> 200")],
    )
    assert said.endswith("Code on gfx90a: 2620 -> 7020 bytes (+4400)\nCode on gfx942: 400 -> 200 bytes (-200)\n"), said
    command("check", "new", "--baseline", old)
assert "Code on `gfx90a`: 1600 -> 2000 bytes (+400)" in command("diff", "old", "new", "--markdown", "--kernel=lib::*")
