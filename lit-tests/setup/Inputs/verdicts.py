import subprocess
from pathlib import Path

from installs import HOME, Install, copy_compiler, upgrade
from llvm_tools import BINDIR, PLUGIN

clang = copy_compiler("my llvm")
bare, built = Install("from cargo install"), Install("from cargo build", so=PLUGIN)

assert "'./missing'" in bare.run("setup", "./missing", status=2)
assert "Install the wheel" in bare.run("setup", clang, status=1)
assert bare.launch(clang) == bare.launch(clang, AMDGPU_RS_PLUGIN="missing.so") == "no plugin"
assert "which is no file" in bare.run("setup", clang, status=1, AMDGPU_RS_PLUGIN="missing.so")
assert bare.launch(clang, AMDGPU_RS_PLUGIN=PLUGIN) == built.launch(clang) == "used"

# Without headers, only a test can tell that the plugin beside the command suits this compiler.
(clang.parents[1] / "include").unlink()
assert built.launch(clang) == "no plugin"
said = built.run("setup", clang, AMDGPU_RS_PASSES="no-such-pass", AMDGPU_RS_CACHE="OFF")
assert said.count("  works ") == 4 and "Building" not in said, said
assert built.launch(clang) == built.launch(clang.with_name("clang")) == "used"
assert bare.launch(clang) == "the plugin is out of date"

said = built.run("setup", clang, status=1, AMDGPU_RS_TEST_FAULT="panic-in-pass")
assert "  fails " in said and "will not be used" in said, said
assert built.launch(clang) == "the plugin failed its test"
said = built.run("setup", clang, status=1, AMDGPU_RS_TEST_FAULT="no-hand-over")
assert "  uncached " in said and "  fails " not in said, said
assert built.launch(clang) == "used"
upgrade(clang)
assert built.launch(clang) == "the plugin is out of date"

# A plugin that loads and does nothing gives the right kernels too.
version = 2 if Path(BINDIR, "../include/llvm/Plugins").exists() else 1
source = "struct I { unsigned v; const char *a, *b; void (*f[%d])(); }; static void f() {}" % version
source += 'struct I llvmGetPassPluginInfo() { return (struct I){%d, "", "", {f}}; }' % version
subprocess.run(["gcc", "-shared", "-fPIC", "-xc", "-", "-o", "idle.so"], input=source, text=True, check=True)
assert "the plugin did not run" in bare.run("setup", clang, status=1, AMDGPU_RS_PLUGIN="idle.so")
assert bare.launch(clang, AMDGPU_RS_PLUGIN="idle.so") == "the plugin failed its test"

# With no home to write to, the verdict is kept in the installation.
missing, locked = HOME.with_name("missing"), HOME.with_name("locked")
locked.mkdir()
(locked / ".local").touch()
built.run("setup", clang, HOME=str(locked))
assert built.launch(clang, HOME=str(missing)) == built.launch(clang) == "used"
(bare.program.parents[1] / "share").touch()
assert "Set XDG_DATA_HOME" in bare.run("setup", clang, status=1, HOME=str(missing)) and not missing.exists()

linker = clang.with_name("ld.lld")
linker.unlink()
linker.write_text("#!/bin/sh\nexit 1\n")
linker.chmod(0o755)
clang.with_name("lld").unlink()
clang.with_name("lld").symlink_to(linker)
assert "cannot compile HIP, even without the plugin" in built.run("setup", clang, status=1)
