import os
import re
import subprocess
from pathlib import Path

from cached import clang_command, environment, hip, write

SOURCE = "".join(f"KERNEL k{number}(int *p) {{ p[*p] = {number}; }}\n" for number in range(40))


def most_workers(done):
    return 1 + max(int(others) for others in re.findall(r"beside (\d+) others", done.errors))


alone, three = [hip(SOURCE, cache=f"cache-{jobs}", JOBS=jobs, LOG="debug") for jobs in (1, 3)]
assert (most_workers(alone), most_workers(three)) == (1, 3)
assert alone.bytes == three.bytes

os.mkfifo("jobserver")
jobserver = os.open("jobserver", os.O_RDWR | os.O_NONBLOCK)
make = f"-j4 --jobserver-auth=fifo:{Path('jobserver').absolute()}"
assert most_workers(hip(SOURCE, cache="no-token", MAKEFLAGS=make, LOG="debug")) == 1
os.write(jobserver, b"ab")
assert most_workers(hip(SOURCE, cache="two-tokens", MAKEFLAGS=make, LOG="debug")) == 3
assert sorted(os.read(jobserver, 10)) == list(b"ab")

command = clang_command(write(SOURCE, ".hip"), remarks=False)
together = [
    subprocess.Popen([*command, "-o", f"together-{number}"], env=environment("shared", {}), stderr=subprocess.PIPE)
    for number in range(3)
]
for number, compiler in enumerate(together):
    assert compiler.communicate()[1] == b"" and Path(f"together-{number}").read_bytes() == alone.bytes
assert hip(SOURCE, cache="shared").misses == 0
