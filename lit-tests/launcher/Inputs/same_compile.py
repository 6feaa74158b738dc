import contextlib
import os
import pty
import subprocess
from pathlib import Path

from launched import CLANG, HEADER, HIP, LAUNCHER, LINK, SOURCE, environment, launched, plain, take
from llvm_tools import BINDIR


def compare(text, *arguments, files=("k.d",), status=0):
    """Returns the messages."""
    Path("k.hip").write_text(text)
    results = []
    for way in plain, launched:
        Path("k.d").write_text("old\n")
        done = way(*arguments, may_fail=True)
        results.append((done, [take(file) for file in files], take("k.o") is not None))
    assert results[0] == results[1], (arguments, results)
    assert results[0][0].status == status, results
    return results[0][0].errors


def on(half, text):
    return f"#if {'!' * (half == 'host')}__HIP_DEVICE_COMPILE__\n{text}\n#endif\n"


USUAL = ["-c", "k.hip", "-MD", "--offload-arch=gfx906"]
Path("device.h").touch()
WARNS = SOURCE + on("device", '#warning device\n#include "device.h"') + on("host", "#warning host")
said = compare(WARNS, *USUAL, "-Wl,unused", "-MP")
assert [said.count(text) for text in ("warning: device", "warning: host", "-Wl,unused")] == [2, 1, 1], said

# The driver stops at the first job that fails, and the later ones leave no trace.
assert "warning: host" not in compare(WARNS + on("device", "#error device"), *USUAL, status=1)
assert "warning: device" in compare(WARNS + on("host", "#error host"), *USUAL, status=1)
compare(WARNS + on("host", '#include "missing.h"'), *USUAL, status=1)
compare(WARNS, *USUAL, "--no-such-flag", status=1)
compare(WARNS, *USUAL, "-Wl,unused", "-Werror=unused-command-line-argument", status=1)
Path("other.hip").write_text("#warning other\n")
Path("c.c").write_text("#warning c\n")
for driver in [], ["--offload-new-driver"]:
    compare("#error first\n", *driver, "-c", "k.hip", "other.hip", "-xc", "c.c", files=["other.o", "c.o"], status=1)

# A failure leaves no old object either, and a device stays a device.
Path("k.o").touch()
assert launched("-c", "k.hip", may_fail=True).status == 1 and take("k.o") is None
compare(SOURCE, "-c", "k.hip", "-o", "/dev/null", "-MD", "-MF", "-")
assert Path("/dev/null").is_char_device()
failed = launched("-c", "k.hip", "-o", "missing/k.o", may_fail=True)
assert failed.status == 1 and "unable to open output file 'missing/k.o'" in failed.errors, failed

if not Path(BINDIR, "stand-in").exists():
    # Files of flags, odd names, and a command that is too long to be given as it is.
    Path("a b").mkdir()
    Path('a b/k "$,1.hip').write_text(HEADER + "static_assert(sizeof TEXT == 6 && FROM_CONFIG && M9999);\n")
    Path("a b/my flags.cfg").write_text("# A comment.\n-DFROM_CONFIG\n")
    macros = "".join(f"-DM{number}\n" for number in range(10_000))
    Path("a b/flags").write_text(f"""-c '-DTEXT="a \\\\\\\\ b"' 'a b/k "$,1.hip' -o 'a b/k 1.o'\r\n{macros}""")
    compare("", "@a b/flags", "--config=a b/my flags.cfg", "-MD", files=["a b/k 1.d"])
    assert take("a b/k 1.o")

    # The driver has its own words for a link that fails.
    undefined = HEADER + "__device__ int missing();\n__global__ void k(int *p) { *p = missing(); }\n"
    Path("k.hip").write_text(undefined)
    endings = [way("-c", "k.hip", may_fail=True) for way in (plain, launched)]
    assert len({(done.status, done.errors.splitlines()[-1]) for done in endings}) == 1, endings
    Path("program").write_text("old")
    compare("#error first\n", "k.hip", *LINK, "-o", "program", files=[], status=1)
    assert take("program") == b"old"

    # What the driver writes or reads itself.
    compare(SOURCE, "-c", "k.hip", "-MJ", "k.json", files=[])
    assert b"k.hip" in take("k.json")
    launched("-c", "-xhip", "-", "-o", "k.o", "--offload-device-only", stdin=SOURCE)
    assert take("k.o")


def on_terminal(command):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment(TERM="xterm")):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while text := os.read(ours, 4096):
                shown += text
    return shown


Path("k.hip").write_text(WARNS)
for flags in [[], ["-fno-color-diagnostics"]]:
    command = [CLANG, *HIP, *USUAL, "-Wl,unused", *flags]
    shown = on_terminal([LAUNCHER, *command])
    assert shown == on_terminal(command), shown
    assert (b"\x1b[" in shown) == (not flags), shown
