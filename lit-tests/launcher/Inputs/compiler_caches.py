import contextlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from launched import CLANG, HEADER, HIP, LAUNCHER, counts, environment, run, take
from llvm_tools import PLUGIN
from patience import reserved_port, wait_for

Path("k.hip").write_text(
    HEADER + "__global__ void k(int *p) { static __shared__ volatile int s[9]; s[*p] = 1; *p = s[2]; }\n"
)
COMPILE = [CLANG, *HIP, "-O2", "-cuid=test", "-x", "hip", "-c", "k.hip", "-o", "k.o"]
VARIABLES = {"CCACHE_DIR": Path("ccache").absolute(), "SCCACHE_DIR": Path("sccache").absolute()}
VARIABLES |= {"plugin": Path("libamdgpu_rs.so").absolute()}


def build(*before, **variables):
    """Whether the compile ran, and its object."""
    run([*before, *COMPILE], **VARIABLES | variables)
    found = counts()
    return found["host_hits"] + found["host_misses"] > 0, take("k.o")


def check(cache, takes_hip):
    shutil.copy(PLUGIN, "libamdgpu_rs.so")
    usual = build(LAUNCHER)[1]
    assert build(LAUNCHER, cache) == (True, usual)
    assert build(LAUNCHER, cache) == (not takes_hip, usual)
    other = {"passes": "amdgpu-lower-module-lds<strategy=table;no-super-align>"}
    assert build(LAUNCHER, cache, **other) == build(LAUNCHER, **other)
    failed = run([LAUNCHER, cache, *COMPILE], may_fail=True, passes="amdgpu-resource-usage<max-lds=1>", **VARIABLES)
    assert failed.status == 1 and "max-lds" in failed.errors, failed
    for _ in range(2):
        build(LAUNCHER, cache, passes="amdgpu-resource-usage<json=r.json>")
        assert json.loads(take("r-k.hip-gfx90a.json"))["kernels"]
    with open("libamdgpu_rs.so", "ab") as file:
        file.write(b"\0")
    assert build(LAUNCHER, cache) == (True, usual)

    Path("c.c").write_text("int f(void) { return 1; }\n")
    run([LAUNCHER, cache, CLANG.removesuffix("++"), "-c", "c.c", "-o", "c.o"], **VARIABLES)
    assert take("c.o")


check("ccache", takes_hip=True)

# In the other order, ccache either keeps nothing, as where a project puts it before all launchers, or is refused.
for _ in range(2):
    assert build("ccache", LAUNCHER)[0]
prefix = {"CCACHE_PREFIX": "amdgpu-rs", **VARIABLES}
failed = run(["ccache", *COMPILE], may_fail=True, **prefix)
assert failed.status == 1 and "write 'amdgpu-rs ccache" in failed.errors, failed


@contextlib.contextmanager
def sccache_server(port):
    VARIABLES["SCCACHE_SERVER_PORT"] = port
    variables = environment(**VARIABLES, SCCACHE_START_SERVER=1, SCCACHE_NO_DAEMON=1, TMPDIR=os.getcwd())
    with subprocess.Popen(["sccache"], env=variables) as server:
        try:
            wait_for(lambda: server.poll() is not None or socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            assert server.poll() is None
            yield
        finally:
            server.terminate()


version = tuple(map(int, run(["sccache", "--version"]).output.split()[1].split(".")[:2]))
with reserved_port() as port, sccache_server(port):
    check("sccache", takes_hip=version >= (0, 8))
