import shutil
from pathlib import Path

from launched import CLANG, HIP, LAUNCHER, SOURCE, counts, launched, plain, run, take

Path("k.hip").write_text(SOURCE)
Path("c.cpp").write_text("int f() { return 1; }\n")

# The launcher becomes the program, which gets its arguments and variables untouched.
Path("tool").write_text('#!/bin/sh\necho "$PPID" "$@"; env | sort; exit 7\n')
Path("tool").chmod(0o755)
assert run([LAUNCHER, "./tool", "a b", ""], may_fail=True) == run(["./tool", "a b", ""], may_fail=True)
for arguments in ["-c", "c.cpp", "-o", "-", "-S"], ["-E", "k.hip", *HIP, "-cuid=test"], ["--version"]:
    assert run([LAUNCHER, CLANG, *arguments]) == run([CLANG, *arguments])
launched("--no-such-flag", "k.hip", may_fail=True)
run([LAUNCHER, "./tool", "k.hip"], may_fail=True)
reasons = {"not HIP": 2, "no code is generated": 2, "the driver refuses the command": 1}
assert counts()["fallbacks"] == reasons | {"the compiler is not clang or hipcc": 1}

assert run([LAUNCHER, "no-such-clang++", "k.hip"], may_fail=True).status == 127
assert "report" in run([LAUNCHER, "reprot", "k.o"], may_fail=True).errors

# Away from the plugin that was built with it, the command has none.
ALONE = shutil.copy(LAUNCHER, "./amdgpu-rs")
COMPILE = ["-c", "-O2", "-cuid=test", "k.hip"]


def alone(*flags, **variables):
    return run([ALONE, CLANG, *HIP, *COMPILE, *flags], **{"plugin": None, "may_fail": True, **variables}), take("k.o")


plain(*COMPILE)
stock = take("k.o")
done, output = alone()
assert output == stock and done.errors.count("\n") == 1 and f"amdgpu-rs setup {CLANG}" in done.errors, done
done, output = alone()
assert output == stock and done.errors == "", done
assert counts()["fallbacks"] == {"no plugin": 2}
assert "is no file" in alone(plugin="missing.so")[0].errors

GATE = "amdgpu-resource-usage<max-lds=1>"
Path("gate.cfg").write_text(f"-fplugin-arg-amdgpu-rs-passes={GATE}\n")
for done, output in alone(passes=GATE), alone("--config=./gate.cfg"), alone("-v", passes=GATE):
    assert done.status == 1 and "cannot be checked" in done.errors and "setup" in done.errors and not output, done
assert "cannot be checked" in run([LAUNCHER, "./tool", "k.hip"], passes=GATE, may_fail=True).errors
run([ALONE, CLANG, "-c", "c.cpp"], plugin=None, passes=GATE)
for _ in range(2):
    done, output = alone(passes="print<amdgpu-resource-usage>")
    assert output == stock and "does not run" in done.errors, done
