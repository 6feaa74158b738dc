import json
import os
import re
import subprocess
from pathlib import Path

from advised import CLANG, advise, command, line_of, lines_under
from llvm_tools import PLUGIN
from oracle import by_name, expect

os.environ["AMDGPU_RS_PLUGIN"] = str(PLUGIN)
os.environ["TMPDIR"] = str(Path("temporary").resolve())
Path("temporary").mkdir()
Path("gather.h").write_text("INLINED int gather(volatile int *table, int *at) { return table[at[THREAD]]; }\n")
SOURCE = """#include "gather.h"
KERNEL flip(float *p) {
  __shared__ float tile[32][32];
  int x = THREAD, y = __builtin_amdgcn_workitem_id_y();
  tile[y][x] = p[32 * y + x];
  asm volatile("" ::: "memory");
  p[32 * y + x] = tile[x][y]; // column
}
KERNEL tally(int *p) {
  int counts[300] = {};
  __shared__ int table[64];
  ++counts[p[1]];
  p[0] = counts[p[2]] + gather(table, p); // gather
}
static __global__ void twin(int *p) { extern __shared__ volatile int given[]; given[THREAD] = *p; }
void launch(float *f, int *p, int n) {
  flip<<<n, dim3(32, 32)>>>(f);
  tally<<<n, n>>>(p);
  twin<<<n, 256, 32768>>>(p);
  twin<<<n, 512>>>(p);
}
"""
OTHER = """KERNEL flip(float *);
static __global__ void twin(int *p) { *p = 0; }
void other(float *f) { flip<<<1, dim3(4, 16)>>>(f); twin<<<1, 128>>>(nullptr); }
"""
Path("a.hip").write_text(SOURCE)
Path("b.hip").write_text(OTHER)
STOCK = [*map(str, CLANG[:-1]), "--offload-arch=gfx90a"]
TWIN = "_ZL4twinPi"


def reports(*flags, options=()):
    return json.loads(command("report", "--json", "-", *options, "--", *STOCK, *flags))["reports"]


def kernels(*flags, **options):
    (report,) = reports(*flags, **options)
    return by_name(report["kernels"])


Path("a.o").write_text("mine")
Path("db.json").touch()
before = sorted(Path().rglob("*"))
table = command("report", "--", *STOCK, "-Werror", "-MD", "-MJ", "db.json", "-save-temps", "-c", "a.hip", "-o", "a.o")
expect((sorted(Path().rglob("*")), Path("a.o").read_text()), (before, "mine"))
(conflict,) = lines_under(table, "flip", "Banks")
assert conflict.startswith(f"32-way conflict on flip::tile at a.hip:{line_of(SOURCE, '// column')} "), table
assert re.search(r" 8/8 +hardware +gfx90a +! flip", table) and "that gives block makes it exact" in table, table
assert lines_under(table, "tally", "Scratch")[0].startswith("1200 B: counts [a.hip:"), table
assert f"from memory (at a.hip:{line_of(SOURCE, '// gather')})" in table, table
expect(
    lines_under(table, "twin", "Launch"),
    ["waves by launch: 2 in blocks of 256 with 32768 B of dynamic LDS; 8 in blocks of 512"],
)

# The figures are those of the same command without the plugin, whatever debug info does.
for flags in ["-O0"], ["-O3"], ["--offload-new-driver"], ["-gline-tables-only", "--offload-device-only"]:
    subprocess.run([*STOCK, *flags, "-c", "a.hip", "-o", "stock.o"], check=True)
    ours = kernels(*flags, "-c", "a.hip") if flags != ["--offload-new-driver"] else kernels(*flags, "a.hip", "-r")
    if flags != ["--offload-new-driver"]:
        (stock,) = json.loads(command("report", "stock.o", "--json", "-"))["reports"]
        expect({k: v["declared"] for k, v in ours.items()}, {k["name"]: k["declared"] for k in stock["kernels"]}, flags)
    expect((ours["flip"]["occupancy"]["launch"]["shape"], ours["flip"]["source"]["line"]), ([32, 32, 1], 2), flags)

# Each launch is judged, whichever source has it, but a static kernel has only those of its own.
first, second = (by_name(report["kernels"]) for report in reports("-c", "a.hip", "b.hip"))
expect(
    [(one["shape"], one["waves"]) for one in first["flip"]["occupancy"]["launches"]],
    [([4, 16, 1], 4), ([32, 32, 1], 8)],
)
worst = first["flip"]["lds"]["bank_conflicts"][0]
expect((worst["ways"], worst["launch"]["shape"], first["flip"]["bounds"]["occupancy"]), (32, [32, 32, 1], "exact"))
expect([len(one[TWIN]["occupancy"].get("launches", [])) for one in (first, second)], [2, 0])
linked = kernels("-fgpu-rdc", "--hip-link", "-no-hip-rt", "-r", "a.hip", "b.hip")
expect((len(linked), len(linked["flip"]["occupancy"]["launches"])), (4, 2))
expect([report["target"][-6:] for report in reports("--offload-arch=gfx906", "-c", "b.hip")], ["gfx906", "gfx90a"])

CHECK = ["--", *STOCK, "-c", "a.hip"]
assert "of 32 ways, over max-bank-ways=31" in command("check", "--max-bank-ways=31", *CHECK, status=1)
assert "twin" in command("check", "--min-occupancy=3", *CHECK, status=1)
Path("own.toml").write_text('[[kernel]]\nmatch = "flip"\nblock = [2, 32]\nmax-bank-ways = 1\n')
assert "over max-bank-ways=1" in command("check", "--config=own.toml", *CHECK, status=1)
expect(kernels("-c", "a.hip", options=["--config=own.toml"])["flip"]["occupancy"]["launch"]["shape"], [2, 32, 1])
Path("bounded.hip").write_text("KERNEL BOUND(64) k() {}\nvoid f() { k<<<1, 128>>>(); k<<<1, 64>>>(); }\n")
assert "block = 128" in command("check", "--max-spills=0", "--", *STOCK, "-c", "bounded.hip", status=1)
assert "128 threads will fail" in command("report", "--", *STOCK, "-c", "bounded.hip")

# No GPU starts these, but a 0 among other sizes stands for no launch.
FAILING = {"2048": "= 2048", "dim3(64, 32)": "= 2048", "dim3(65536, 65536)": "= 4294967295", "0": "= 0"}
FAILING |= {"n ? 64 : 1025": "= 1025", "64, -1": "bytes of LDS"}
Path("failing.hip").write_text(
    "".join(
        f"KERNEL k{number}(int *p) {{ __shared__ volatile int s[64]; s[THREAD] = *p; }}\n"
        f"void f{number}(int n) {{ k{number}<<<1, {sizes}>>>(nullptr); }}\n"
        for number, sizes in enumerate([*FAILING, "n ? 64 : 0"])
    )
)
table = command("report", "--json", "failing.json", "--html", "failing.html", "--", *STOCK, "-c", "failing.hip")
assert "2048 threads will fail" in command("report", "failing.json"), table
said = command("check", "--max-spills=0", "failing.json", status=1)
failures = dict(re.findall(r"@k(\d) .* cannot be launched(.*)", said))
assert len(failures) == len(FAILING) and all(it in failures[str(n)] for n, it in enumerate(FAILING.values())), said

# A baseline holds under each launch, and not only under the worst.
TWICE = 'KERNEL k() { asm volatile("" ::: "REGISTER"); }\nvoid f() { k<<<1, 256>>>(); k<<<1, 256, 40000>>>(); }\n'
Path("twice.hip").write_text(TWICE.replace("REGISTER", "v1"))
command("report", "--write-baseline", "twice.json", "--", *STOCK, "-c", "twice.hip")
Path("twice.hip").write_text(TWICE.replace("REGISTER", "v200"))
assert "from 8 to 2 waves" in command("check", "--baseline=twice.json", "--", *STOCK, "-c", "twice.hip", status=1)

# A link's finished objects are checked too, its other files are left alone, and static kernels keep their own launches.
LINK = ["--hip-link", "-no-hip-rt", "-r"]
subprocess.run([*STOCK, "-c", "twice.hip", "-o", "twice.o"], check=True)
assert "max-vgprs" in command("check", "--max-vgprs=99", "--", *STOCK, *LINK, "b.hip", "-xnone", "twice.o", status=1)
for size in 128, 256:
    Path(f"{size}.hip").write_text(
        f"static __global__ BOUND({size}) void t() {{}}\nvoid f{size}() {{ t<<<1, {size}>>>(); }}"
    )
command(
    "check", "--max-spills=0", "--", *STOCK, *LINK, "-fgpu-rdc", "128.hip", "256.hip", "-Xoffload-linker", "-Map=map"
)
assert not Path("map").exists()

# Settings that come after the compile are not asked for again.
advise(SOURCE)
assert "compile again with these settings" in command("report", "reports", "--config=own.toml")

Path("wrong.hip").write_text("KERNEL k() { missing(); }\n")
Path("large.hip").write_text("KERNEL k(int n) { __shared__ volatile char bytes[70000]; bytes[n] = 1; }\n")
for words, says in [
    ([*STOCK, "-c", "wrong.hip"], "undeclared identifier 'missing'"),
    ([*STOCK, "-c", "large.hip"], "k::bytes"),
    ([*STOCK, "-c", "absent.hip"], "no such file"),
    ([*STOCK, "-fgpu-rdc", "-c", "a.hip"], "only in the link"),
    ([*STOCK, "-E", "a.hip"], "generates no code"),
    ([*STOCK, "-c", "-"], "standard input"),
    (["no-such-compiler", "a.hip"], "cannot run 'no-such-compiler'"),
]:
    assert says in command("report", "--", *words, status=2), says
assert "the compile failed" in command("check", "--max-spills=0", "--", *STOCK, "-c", "large.hip", status=2)
assert "would be overwritten" in command("report", "--json", "a.hip", *CHECK, status=2)
assert "flip" in command("report", "--", "k.co")
expect(list(Path("temporary").iterdir()), [])
