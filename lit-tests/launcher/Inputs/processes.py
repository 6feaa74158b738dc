import contextlib
import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
from launched import CLANG, HIP, LAUNCHER, SOURCE, assert_no_temporaries, environment, take
from patience import wait_for

JOBS = ["gfx906", "gfx90a", "host"]
WAITS = '#if __gfx906__\n#include "gfx906"\n#elif __gfx90a__\n#include "gfx90a"\n#else\n#include "host"\n#endif\n'
Path("k.hip").write_text(WAITS + SOURCE)
for job in JOBS:
    os.mkfifo(job)
# lit and nohup ignore these, and the launcher would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def start(*flags, **variables):
    command = [LAUNCHER, CLANG, *HIP, "--offload-arch=gfx906", "-c", "k.hip", *flags]
    return psutil.Popen(command, env=environment(**variables), stderr=subprocess.PIPE, start_new_session=True)


def reach(job):
    """Waits until the job is at its header. It goes on when the result is closed."""

    def header():
        try:
            return open(os.open(job, os.O_WRONLY | os.O_NONBLOCK), "w")
        except OSError as error:
            assert error.errno == errno.ENXIO

    return wait_for(header)


def assert_runs(launcher, count):
    """They have all been reached. The pause gives a wrong further job the time to start."""
    time.sleep(0.2)
    assert len(launcher.children()) == count, [child.cmdline()[:4] for child in launcher.children()]


def finish(launcher, status=0):
    errors = launcher.communicate()[1].decode()
    assert launcher.returncode == status, (launcher.returncode, errors)
    assert (take("k.o") is not None) == (status == 0)
    assert_no_temporaries()
    for process in psutil.process_iter(["status"]):
        with contextlib.suppress(ProcessLookupError):
            assert os.getsid(process.pid) != launcher.pid or process.info["status"] == "zombie", process
    return errors


def jobserver(tokens):
    Path("job server").unlink(missing_ok=True)
    os.mkfifo("job server")
    pipe = os.open("job server", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"+" * tokens)
    return pipe, f"--jobserver-auth=fifo:{Path('job server').absolute()}".replace(" ", "\\ ")


# The last job of the driver's ends before its first.
launcher = start(jobs=3)
for header in reversed([reach(job) for job in JOBS]):
    header.close()
finish(launcher)

# With room for two, the host's job is the second.
pipe, make_flags = jobserver(1)
for limit in {"jobs": 2}, {"MAKEFLAGS": make_flags}:
    launcher = start(**limit)
    with reach("gfx906"), reach("host"):
        assert_runs(launcher, 2)
    reach("gfx90a").close()
    finish(launcher)
assert os.read(pipe, 9) == b"+"

# A token that comes later is used.
launcher = start(MAKEFLAGS=make_flags)
with reach("gfx906"):
    assert_runs(launcher, 1)
    os.write(pipe, b"+")
    reach("host").close()
reach("gfx90a").close()
finish(launcher)
assert os.read(pipe, 9) == b"+"

# As under ninja -j: every core has a command, so none gets a second job.
core = min(os.sched_getaffinity(0))
cores = os.sched_getaffinity(0)
os.sched_setaffinity(0, {core})
launcher = start()
os.sched_setaffinity(0, cores)
for job in JOBS:
    with reach(job):
        assert_runs(launcher, 1)
finish(launcher)

pipe, make_flags = jobserver(2)
for number, send in (signal.SIGTERM, os.kill), (signal.SIGHUP, os.kill), (signal.SIGINT, os.killpg):
    Path("k.o").touch()
    launcher = start(MAKEFLAGS=make_flags)
    reach("host").close()
    with reach("gfx906"), reach("gfx90a"):
        send(launcher.pid, number)
        assert finish(launcher, -number) == ""
    assert os.read(pipe, 9) == b"++"
    os.write(pipe, b"++")

# A failure ends the later jobs without waiting for them.
launcher = start(jobs=3)
with reach("host"), reach("gfx90a"):
    with reach("gfx906") as header:
        header.write("#error first\n")
    assert "error: first" in finish(launcher, 1)

# Those that have ended leave nothing behind either.
launcher = start("-g", "-Xarch_host", "-gsplit-dwarf", "-Xarch_host", "-fstack-usage", jobs=3)
with reach("gfx906") as header, reach("gfx90a"):
    reach("host").close()
    wait_for(lambda: Path("k.dwo").exists() and Path("k.su").exists())
    header.write("#error first\n")
assert "error: first" in finish(launcher, 1) and not take("k.dwo") and not take("k.su")

launcher = start(jobs=1)
with reach("gfx906"):
    launcher.children()[0].kill()
    assert "command failed due to signal" in finish(launcher, 1)

# As under nohup.
signal.signal(signal.SIGHUP, signal.SIG_IGN)
launcher = start(jobs=3)
with reach("host"), reach("gfx90a"), reach("gfx906"):
    launcher.send_signal(signal.SIGHUP)
finish(launcher)
