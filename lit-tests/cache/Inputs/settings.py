import os
import subprocess
from pathlib import Path

from cached import LINK, entries, environment, hip
from llvm_tools import BINDIR, PLUGIN

SOURCE = "KERNEL a(int *p) { *p = 1; }\nKERNEL b(int *p) { *p = 2; }\n"
os.environ["HOME"] = str(Path("home").absolute())


def folders():
    return sorted(path.name for path in Path().iterdir() if path.is_dir())


for off in ["", "OFF", "0", "no"]:
    assert hip(SOURCE, cache=off, JOBS="many").errors == ""
assert hip(SOURCE, "-fplugin-arg-amdgpu-rs-cache=OFF").errors == "" and not folders()
assert hip(SOURCE, cache="~/.cache/amdgpu-rs\r").counts == (0, 3)
assert hip(SOURCE, cache="ON").counts == (3, 0) and folders() == ["home"]

bitcode = hip(SOURCE, "-fgpu-rdc", "-emit-llvm", "-c", cache=None).output


def refusals(cache="cache", **variables):
    """What a compile and a link say, with the passes that they ran."""
    yield hip(SOURCE, "-Xclang=-fdebug-pass-manager", cache=cache, may_fail=True, **variables).errors
    command = [f"{BINDIR}/ld.lld", *LINK, f"--load-pass-plugin={PLUGIN}", "--lto-debug-pass-manager", bitcode]
    yield subprocess.run(command, env=environment(cache, variables), capture_output=True, text=True).stderr


def check(words, cache="cache", **variables):
    done = hip(SOURCE, cache=cache, may_fail=True, **variables)
    assert done.status == 1 and done.errors.count("error: ") == 1 and words in done.errors, done.errors
    assert not entries() and not done.output.exists()
    for errors in refusals(cache, **variables):
        assert errors.count(words) == 1 and "InstCombinePass" not in errors, errors


for name, value in [("JOBS", "many"), ("CACHE_SIZE", "20"), ("CACHE_VERIFY", "maybe"), ("TIMEOUT", "soon")]:
    check(f"AMDGPU_RS_{name} is '{value}'; expected", **{name: value})
check("AMDGPU_RS_REMOTE_CACHE is not valid", REMOTE_CACHE="no URL")
check("AMDGPU_RS_CACHE is '$HOME/cache'", cache="$HOME/cache")
assert folders() == ["home"]

Path("bad.toml").write_text("[budget]")
for cache in ["cache", None]:
    check("unknown pass 'dce'", cache, PASSES="dce")
    check("missing.toml", cache, PASSES="amdgpu-resource-usage<config=missing.toml>")
    check("bad.toml", cache, PASSES="amdgpu-resource-usage<config=bad.toml>")
    check("old/", cache, PASSES="amdgpu-resource-usage<baseline=old/>")

# A step that leaves the passes to a link does not need their files yet, and a pass may write the next one's baseline.
hip(SOURCE, "-fgpu-rdc", "-emit-llvm", "-c", PASSES="amdgpu-resource-usage<config=missing.toml>")
hip(SOURCE, PASSES="amdgpu-resource-usage<json=new.json>,amdgpu-resource-usage<baseline=new.json>")
