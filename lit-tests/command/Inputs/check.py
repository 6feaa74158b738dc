import json
import os
from pathlib import Path

from command import ROOT, attempt, build, command, kernel, rows, run_pass
from oracle import by_name, expect

GEMM = "_Z4gemmILj4EEvv"
KERNELS = [kernel(GEMM, stack=1024, lds=8192, threads=1024), kernel("wide", vgprs=100), kernel("spilly", spills=True)]
build("k.o", *KERNELS)


def gate(parameters, *complaints, kernels=KERNELS):
    """The command and the pass give one verdict, in the same words."""
    flags = [f"--{parameter}" for parameter in parameters.split(";")]
    for done in [attempt("check", build("gated.o", *kernels), *flags), run_pass(parameters, *kernels)]:
        expect(done.returncode, int(bool(complaints)), parameters, done.stderr)
        expect(
            done.stderr.count("kernel @") - done.stderr.count("only with some launches"),
            len(complaints),
            parameters,
            done.stderr,
        )
        assert all(complaint in done.stderr for complaint in complaints), done.stderr


def settings(text):
    Path("settings.toml").write_text(text)
    return "config=settings.toml"


gate("max-lds=8192;max-stack=2000;max-vgprs=100;min-occupancy=2;max-spills=16")
for done in [attempt("check", "k.o", "--min-occupancy=4"), run_pass("min-occupancy=4", *KERNELS)]:
    assert done.returncode == 0 and "[gemm<4u>] meets min-occupancy only with some launches" in done.stderr, done.stderr
gate("max-lds=8191", "uses 8192 bytes of LDS, over max-lds=8191")
gate("max-stack=1000", "bytes of stack, over max-stack=1000")
gate("max-vgprs=99", "@wide uses 100 VGPRs, over max-vgprs=99")
gate("min-occupancy=5", "@wide has an occupancy of 4 waves, under min-occupancy=5: it is limited by VGPRs")
gate("max-spills=15", "@spilly spills 16 registers, over max-spills=15: 0 VGPRs and 16 SGPRs")
gate("max-vgpr-spills=0")
gate("max-stack=9000", "cannot be held to max-stack=9000", kernels=[kernel("k", dynamic_stack=True)])
gate("max-stack=9000;allow-unbounded-stack", kernels=[kernel("k", dynamic_stack=True)])

EXEMPT = '[budgets]\nmax-stack = 512\n[[kernel]]\nmatch = "gemm<4u>"\nmax-stack = 2000\n'
gate(settings(EXEMPT))
gate(settings(EXEMPT) + ";max-stack=0")
gate(settings("[budgets]\nmax-vgprs = 1") + ";max-vgprs=99", "@wide")
gate(settings(EXEMPT + '[[kernel]]\nmatch = "_Z4*"\nmax-lds = 1'), "over max-lds=1")
gate(settings(EXEMPT + '[[kernel]]\nmatch = "*"\nmax-stack = 7'), "over max-stack=7")
gate(settings('[[kernel]]\nmatch = "wide"\nblock = 512'), "@wide cannot be launched with block = 512")
gate(settings('[[kernel]]\nmatch = "gemm*"\ndynamic-lds = 60000'), "needs 68192 bytes of LDS")

# Two groups of four waves fit the LDS, which is two waves for each of four SIMDs.
launch = settings('[[kernel]]\nmatch = "gemm*"\nblock = 256\ndynamic-lds = 20000')
gate(launch + ";min-occupancy=3", "has an occupancy of 2 waves")
gate(launch + ";max-lds=10000", "uses 28192 bytes of LDS, 20000 from its launch")
expect(by_name(rows("k.o", f"--{launch}"))[GEMM]["waves"], "2")
expect(by_name(json.loads(run_pass(f"{launch};json=-", *KERNELS).stdout)["kernels"])[GEMM]["occupancy"]["waves"], 2)
command("check", "k.o", f"--{launch}", "--baseline", "k.o")
assert "would overwrite the settings file" in run_pass(f"{launch};json=settings.toml", *KERNELS).stderr

settings(EXEMPT + '[[kernel]]\nmatch = "typo*"\nmax-stack = 1')
command(
    "check", "k.o", "--config", "settings.toml", says="warning: the pattern 'typo*' in the settings file matches no"
)
for encoding in ("utf-8-sig", "utf-16"):
    Path("settings.toml").write_text(EXEMPT, encoding=encoding, newline="\r\n")
    command("check", "k.o", "--config", "settings.toml")
for text, complaint in [
    ("[budgets]\nmax_stack = 1", "line 2: unknown field `max_stack`"),
    ("[budget]", "unknown field `budget`"),
    ("[budgets]\nmax-stack = -1", "line 2"),
    ("[[kernel]]\nblock = 64", "missing field `match`"),
    ('[[kernel]]\nmatch = "*"\nblock = 0', "1 to 1024 threads"),
    ('[[kernel]]\nmatch = "*"\nblock = [32, 33]', "block = [32, 33]; a work-group has 1 to 1024 threads"),
    ('[[kernel]]\nmatch = "*"\nblock = [2, 2, 2, 2]', "up to three dimensions"),
    ('[[kernel]]\nmatch = "*"\nblock = "256"', "line 3: expected a number of threads, or a list"),
    ('[[kernel]]\nmatch = "["', "not a valid pattern"),
]:
    command("check", "k.o", f"--{settings(text)}", status=2, says=["'settings.toml'", complaint])
    assert complaint in run_pass("config=settings.toml", *KERNELS).stderr

build("build/a.o", kernel("k"))
command("report", "build", "--json", "build/baseline.json")
AGAINST = ["check", "build", "--baseline", "build/baseline.json"]
build("build/new.o", kernel("fresh", spills=True, stack=64))
assert "Checked 2 kernels: all pass" in command(*AGAINST, says="@fresh spills, with no figures in the baseline")
command(*AGAINST, "--max-spills=0", status=1, says="build/new.o (gfx90a): kernel @fresh spills")
os.remove("build/a.o")
command(*AGAINST, says="no kernel of this build is in the baseline")
for change, complaint in [
    ({"stack": 1024}, "has a larger stack: stack 0 -> 10"),
    ({"dynamic_stack": True}, "dynamic stack no -> yes"),
    ({"vgprs": 100}, "lost occupancy, from 8 to 4 waves"),
    ({"spills": True}, "has new spills: SGPR spills 0 -> 16"),
]:
    build("build/moved.o", kernel("k", **change))
    command(*AGAINST, status=1, says=complaint)
command("check", build("other.o", kernel("k"), gpu="gfx942"), *AGAINST[2:], status=2, says="was made for gfx90a")
command("check", "k.o", "--baseline", "absent", status=2, says="'absent'")

command("check", build("empty.o", ""), "--max-stack=0", status=2, says="no kernel to check")
command("check", "k.o", "--kernel=absent", "--max-stack=0", status=2, says="no kernel to check")
command("check", "k.o", status=2, says="no budget and no baseline")
command(
    "check", "k.o", f"--{settings(EXEMPT.split('max-stack = 512')[1])}", "--kernel=wide", status=2, says="no budget"
)
launch = settings('[[kernel]]\nmatch = "wide"\nblock = 256')
command("check", "k.o", f"--{launch}", status=2, says="no budget and no baseline")
command("check", "k.o", f"--{launch}", "--allow-no-budget")
expect(run_pass("max-stack=0;max-spills=0").returncode, 0)

Path("future.o").write_bytes(Path("k.o").read_bytes().replace(b"gfx90a", b"gfx99z"))
command("check", "future.o", "--min-occupancy=1", status=1, says="cannot tell its occupancy on 'gfx99z'")
command("check", "future.o", "--max-vgprs=100", says="cannot tell the occupancy")

# Only the pass sees into callees, and its reports keep that for the command.
source = (ROOT / "lit-tests/usage/Inputs/evolving.ll").read_text().replace("ALONE", "69").replace("NAME", "alone")
assert "callee that spills most" in run_pass("max-spills=0;json=1.json", source.replace("HELPER", "7")).stderr
command("check", "1.json", "--max-spills=0", status=1, says="@calling -> @worst")
assert "spills 3 VGPRs, over max-vgpr-spills=2" in run_pass("max-vgpr-spills=2", source.replace("HELPER", "7")).stderr
run_pass("json=2.json", source.replace("HELPER", "40"))
command("check", "2.json", "--baseline=1.json", status=1, says="function @helper has new spills")

for parameters, status, text in [
    ("baseline=build/absent.json", 1, "cannot use the baseline"),
    ("baseline=build/absent.json;allow-new-sources", 0, "warning: amdgpu-resource-usage: there is no baseline"),
    ("baseline=build/absent.json;allow-new-sources;max-vgprs=99", 1, "@wide"),
    ("baseline=typo/absent.json;allow-new-sources", 1, "cannot use the baseline"),
    ("baseline=1.json;allow-new-sources", 0, "@spilly spills, with no figures in the baseline"),
    ("allow-new-sources", 1, "needs baseline="),
]:
    done = run_pass(parameters, *KERNELS)
    assert done.returncode == status and text in done.stderr, (parameters, done.stderr)
