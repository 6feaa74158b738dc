import os
import signal
from pathlib import Path

from installs import ARCHIVE, HOME, Install, copy_compiler, upgrade
from llvm_tools import run

clang, install = copy_compiler("my llvm"), Install("my tools", a=ARCHIVE)


def kept(home=HOME):
    return sorted(home.glob(".local/share/amdgpu-rs/plugins/*/*/*.so"))


def script(name, body):
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)
    return f"./{name}"


said = install.run("setup", clang, status=1, CXX="no-such-c++")
assert "cannot run 'no-such-c++'" in said and "apt-get install g++" in said, said
said = install.run("setup", clang, status=1, CXX=script("broken c++", '[ "$1" = --version ] || ! echo oops >&2'))
assert "could not be built" in said and "oops" in said, said
headless = script("llvm-config", 'case "$1" in --version) echo 20.1.0 ;; *) echo missing ;; esac')
said = install.run("setup", clang, "--llvm-config", headless, status=1)
assert "install llvm-20-dev" in said and "LLVM_CONFIG" not in said, said

killed = install.start("setup", clang, CXX=script("slow-c++", "sleep 600"))
assert any(line.startswith("Building") for line in killed.stdout)
os.killpg(killed.pid, signal.SIGKILL)
killed.wait()
assert install.launch(clang) == "no plugin" and list(HOME.rglob("work-*"))

# One builds, and the other then finds its plugin.
both = [install.start("setup", clang) for _ in range(2)]
said = "".join(process.communicate()[0] for process in both)
assert [process.returncode for process in both] == [0, 0] and said.count("Building") == 1, said
assert install.launch(clang) == "used" and not list(HOME.rglob("work-*"))
(plugin,) = kept()
assert run("llvm-nm", "--dynamic", "--defined-only", "--just-symbol-name", plugin).split() == ["llvmGetPassPluginInfo"]
first = plugin.read_bytes()
assert os.getcwd().encode() not in first and b"libLLVM" not in run("llvm-readelf", "--dynamic", plugin).encode()

upgrade(clang)
assert install.launch(clang) == "the plugin is out of date"
plugin.write_bytes(b"damaged")
assert "Building" in install.run("setup", clang)
assert install.launch(clang) == "used" and kept() == [plugin] and plugin.read_bytes() == first

install.run("setup", clang, status=1, AMDGPU_RS_TEST_FAULT="panic-in-pass")
assert install.launch(clang) == "the plugin failed its test" and kept() == []
