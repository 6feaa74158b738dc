import json
import os
import pty
import subprocess
from pathlib import Path

from command import build, command, kernel, reports, rows, run_pass
from oracle import expect

GEMM = "_Z4gemmIfEvPT_"
KERNELS = [kernel("lean"), kernel(GEMM, vgprs=200), kernel("deep", stack=400, lds=64), kernel("spilly", spills=True)]
build("tree/a.o", *KERNELS)
build("tree/b.o", kernel("lean"), gpu="gfx1100")


def names(*words, **options):
    return [row["name"] for row in rows(*words, **options)]


expect(names("tree/a.o"), [GEMM, "spilly", "deep", "lean"])
for key, first in [("vgprs", GEMM), ("occupancy", GEMM), ("stack", "deep"), ("lds", "deep"), ("spills", "spilly")]:
    expect(names("tree", "--sort", key)[0], first, key)
for pattern in ["gemm*", "gemm<float>", "_Z4*", "void gemm<float>(float[*])"]:
    expect(names("tree", "--kernel", pattern), [GEMM], pattern)
expect(names("tree", "--gpu", "gfx1100"), ["lean"])
expect(names("tree", "--gpu", "gfx90", says="only for gfx1100, gfx90a"), [])
expect(names("tree", "--kernel", "emm", says="--kernel 'emm' matches no kernel"), [])
command("report", "tree", "--kernel", "[", status=2, says="'[' is not a valid pattern")

table = command("report", "tree")
assert "5 kernels in 2 code objects" in table and "gemm<float> [a.o]" in table and "--all" not in table, table
assert "void gemm<float>(float*)" in command("report", "tree", "--full-names")
build("many.o", *(kernel(f"k{n}") for n in range(400)))
short = command("report", "many.o")
assert "first 50 of 400 kernels. To see all, add --all" in short and "Under half occupancy" in short, short
expect(command("report", "many.o", "--all").count("hardware"), 400)

# What is written reads back the same, and the pass's report keeps its causes.
for _ in range(2):
    expect(command("report", "tree", "--json", "tree/all.json", "--csv", "all.csv", "--html", "all.html"), "")
expect(reports("tree/all.json"), json.loads(Path("tree/all.json").read_text())["reports"])
expect(command("report", "tree/all.json", "--csv", "-"), Path("all.csv").read_text())
assert "needed" not in reports("tree/a.o")[0]["kernels"][0]
run_pass("json=pass.json", *KERNELS)
command("report", "pass.json", "--json", "list.json")
expect(reports("list.json"), [json.loads(Path("pass.json").read_text())])

before = Path("tree/a.o").read_bytes()
command("report", "tree", "--csv", "tree/a.o", status=2, says="would be overwritten")
command("report", "pass.json", "--json", "./pass.json", status=2, says="would be overwritten")
command("report", "tree", "--csv", "-", "--json", "-", status=2, says="two outputs")
command("report", "tree", "--csv", "absent/a.csv", status=2, says="cannot write 'absent/a.csv'")
expect(Path("tree/a.o").read_bytes(), before)

ODD = ["=1+1", "+1", "-1", "@SUM(A1)", 'a,"b"', "\x1b[2J", "</script><img>"]
build("odd.o", *map(kernel, ODD))
expect(sorted(k["name"] for k in reports("odd.o")[0]["kernels"]), sorted(ODD))
expect(sorted(names("odd.o")), sorted(["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'a,"b"', "\\u{1b}[2J", "</script><img>"]))
assert "\\u{1b}[2J" in command("report", "odd.o") and "<img>" not in command("report", "odd.o", "--html", "-")

for words in [["report", "many.o", "--all"], ["report", "many.o", "--json", "-"], ["completions", "bash"]]:
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["amdgpu-rs", *words], stdout=writing, stderr=subprocess.PIPE)
    expect((done.returncode, done.stderr), (0, b""), words)
with open("/dev/full", "w") as full:
    expect(subprocess.run(["amdgpu-rs", "report", "many.o"], stdout=full, stderr=subprocess.DEVNULL).returncode, 2)


def on_terminal(*words, **variables):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **variables}
    subprocess.run(["amdgpu-rs", *words], stdout=theirs, stderr=theirs, env=environment, check=True)
    return os.read(ours, 1 << 16).decode()


assert "\x1b[" not in table and "\x1b[1m" in on_terminal("report", "tree/a.o")
assert "\x1b[" not in on_terminal("report", "tree/a.o", NO_COLOR="1")
with open("tree/large", "wb") as large:
    large.truncate(100 << 20)
assert "Reading" in on_terminal("report", "tree", "--csv", "all.csv")
command("report", "tree", "--csv", "all.csv")

assert "--max-spills" in command("completions", "zsh")
assert all("Example" in command(*words, "--help") for words in [[], ["report"], ["diff"], ["check"], ["cache"]])
command("report", "tree", "--bad", status=2, says="--bad")
