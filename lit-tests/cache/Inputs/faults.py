import os
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
from cached import LINK, clang_command, entries, environment, hip, write
from llvm_tools import BINDIR, PLUGIN
from patience import wait_for

SOURCE = "".join(f"KERNEL k{number}(int *p) {{ *p = {number}; }}\n" for number in range(4))
# lit and nohup ignore these, and the compilers would inherit that.
signal.signal(signal.SIGINT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def one_warning(done, words):
    assert done.errors.count("warning:") == 1 and words in done.errors, done.errors


def session(leader):
    """The live processes of its session, each with its parent."""
    found = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent, _, session_id = status.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(session_id) == leader and state != "Z":
            found[int(status.parent.name)] = int(parent)
    return found


def is_worker(process):
    """A compiler may also start its driver, to list the jobs. Until that has its own command, it does not sleep."""
    with suppress(psutil.Error):
        process = psutil.Process(process)
        return process.status() == psutil.STATUS_SLEEPING and "-cc1" in process.cmdline()


def start_with_stuck_worker():
    """The driver, and a worker below its compiler."""
    command = [*clang_command(write(SOURCE, ".hip"), "-fno-integrated-cc1"), "-o", "stuck.co"]
    variables = environment("stuck", {"TEST_FAULT": "worker-hangs"})
    driver = subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True, start_new_session=True)

    def worker():
        parents = session(driver.pid)
        below = [process for process, parent in parents.items() if parents.get(parent) == driver.pid]
        return next(filter(is_worker, below), None)

    return driver, wait_for(worker)


good, uncut = hip(SOURCE).bytes, hip(SOURCE, cache=None).bytes

first, second, third = entries()[:3]
first.write_bytes(first.read_bytes()[:-1])
second.write_bytes(third.read_bytes())
done = hip(SOURCE, "-Werror")
one_warning(done, "is damaged")
assert done.counts == (3, 2) and done.bytes == good and hip(SOURCE).misses == 0

# The version follows a mark of 12 bytes.
first.write_bytes(first.read_bytes()[:12] + b"\x63" + first.read_bytes()[13:])
done = hip(SOURCE)
assert done.misses == 1 and "warning" not in done.errors

Path("file").touch()
done = hip(SOURCE, "-Werror", cache="file/cache")
one_warning(done, "cannot make the folder")
assert done.bytes == uncut

# Unlike a folder's mode, this stops root from writing too.
Path("blocked").mkdir()
for digit in "0123456789abcdef":
    Path("blocked", f"entries-{digit}").touch()
done = hip(SOURCE, "-Werror", cache="blocked")
one_warning(done, "the cache")
assert done.bytes == good

# A fault of the folder is told even if a unit then sends the compile down the ordinary path.
for entry in entries():
    entry.write_bytes(b"damaged")
done = hip(SOURCE + 'KERNEL wrong() { asm volatile("no_such_instruction"); }', may_fail=True)
assert "a unit did not compile" in done.errors, done.errors
one_warning(done, "is damaged")

done = hip(SOURCE, "-Werror", "-g", cache="small", CACHE_SIZE="4KiB")
one_warning(done, "raise AMDGPU_RS_CACHE_SIZE")

for fault, timeout, words in [("panic-in-worker", 0, "internal error"), ("worker-hangs", 1, "not finish within 1 s")]:
    done = hip(SOURCE, "-Werror", cache="faulty", TEST_FAULT=fault, TIMEOUT=timeout)
    one_warning(done, words)
    assert done.bytes == uncut and not entries("faulty")

driver, worker = start_with_stuck_worker()
os.kill(worker, signal.SIGKILL)
errors = driver.communicate()[1]
assert driver.returncode == 0 and errors.count("warning:") == 1 and "was killed" in errors, errors
assert Path("stuck.co").read_bytes() == uncut

driver, worker = start_with_stuck_worker()
os.killpg(driver.pid, signal.SIGINT)
driver.communicate()
wait_for(lambda: not session(driver.pid))
assert driver.returncode != 0 and not entries("stuck")

# An interrupted compile or link gives the jobserver's token back, and still ends by the signal.
os.mkfifo("jobserver")
jobserver = os.open("jobserver", os.O_RDWR | os.O_NONBLOCK)
make = {"TEST_FAULT": "worker-hangs", "MAKEFLAGS": f"-j2 --jobserver-auth=fifo:{Path('jobserver').absolute()}"}
# Enough for a second worker, even to make their keys.
MANY = "".join(f"KERNEL k{number}(int *p) {{ {'*p += 1; ' * 50} *p = {number}; }}\n" for number in range(300))
bitcode = hip(MANY, "-fgpu-rdc", "-emit-llvm", "-c", "-O0", cache=None).output
in_clang = clang_command(write(MANY, ".hip"), "-c")
in_lld = [f"{BINDIR}/ld.lld", *LINK, f"--load-pass-plugin={PLUGIN}", bitcode]
for command, send, number in [
    (in_clang, os.killpg, signal.SIGINT),
    (in_clang, os.killpg, signal.SIGHUP),
    (in_lld, os.killpg, signal.SIGTERM),
    (in_lld, os.kill, signal.SIGTERM),
]:
    os.write(jobserver, b"+")
    tool = subprocess.Popen([*command, "-o", "never"], env=environment("stuck", make), start_new_session=True)
    try:
        wait_for(lambda: not select.select([jobserver], [], [], 0)[0])
    finally:
        send(tool.pid, number)
    assert tool.wait() == -number, (command[0], number, tool.returncode)
    wait_for(lambda: not session(tool.pid))  # noqa: B023
    assert os.read(jobserver, 9) == b"+" and not Path("never").exists()

Path("cache", "notes.txt").write_text("mine")
hip(SOURCE.replace("= ", "= 1 + "), CACHE_SIZE="20K")
assert 0 < sum(entry.stat().st_size for entry in entries()) <= 20_000 and len(entries()) < 9
assert Path("cache", "notes.txt").read_text() == "mine"
