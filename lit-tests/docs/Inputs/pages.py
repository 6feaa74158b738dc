import json
import re
import subprocess
from pathlib import Path

from llvm_tools import PLUGIN
from markdown import ROOT, anchors, links, section

PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
MANUAL = "".join(text for path, text in PAGES.items() if path.parent.name == "docs")
# One part of amdgpu-rs sets these for another, or only tests do.
INTERNAL = "ARCHIVE_ONLY COMPILER_BEHIND_CACHE DRIVER_COMMAND HOST_OBJECT SLOT_IS_LENT".split()


def texts(*patterns):
    return {path: path.read_text() for pattern in patterns for path in ROOT.glob(pattern)}


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def opt(passes):
    return output("opt", "-load-pass-plugin", PLUGIN, "-mcpu=gfx90a", "-disable-output", f"-passes={passes}", "k.ll")


def require(names, text, what):
    assert names, f"found no {what}"
    missing = sorted(name for name in names if not re.search(rf"(?<!\w){re.escape(name)}(?![\w-])", text))
    assert not missing, f"undocumented {what}: {missing}"


Path("k.ll").write_text('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @k() {\n  ret void\n}\n')
rust = texts("src/**/*.rs", "crates/*/src/**/*.rs")

# The variables' one table.
variables = {name for text in rust.values() for name in re.findall(r'"AMDGPU_RS_(?!TEST_)(\w+)"', text)}
table = section(PAGES[ROOT / "docs/reference.md"], "Environment variables")
require({f"AMDGPU_RS_{name}" for name in variables.difference(INTERNAL)}, table, "variables")

# A budget's flag is documented by its key.
helps = [output("amdgpu-rs", *it.split(), "--help") for it in ("report", "diff", "check", "setup", "cache stats")]
flags = set(re.findall(r"^ +--([\w-]+)", "".join(helps), re.M))
require({f"--{flag}" for flag in flags if f"| `{flag}` |" not in PAGES[ROOT / "docs/gates.md"]}, MANUAL, "flags")

for name in "lower-module-lds", "expand-constexprs", "split-module", "resource-usage", "record-launches":
    valid = opt(f"amdgpu-{name}<wrong>").partition("the valid ones are:")[2]
    require({f"`{key}" for key in re.findall(r"[\w-]+", valid)}, MANUAL.replace("<toml", " `toml"), f"keys of {name}")

version = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.M)[1]
opt("amdgpu-resource-usage<json=pass.json>")
output("clang", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "k.ll")
producers = [
    output("amdgpu-rs", "--version").strip(),
    json.loads(Path("pass.json").read_text())["producer"],
    json.loads(output("amdgpu-rs", "report", "k.o", "--json", "-"))["reports"][0]["producer"],
    json.loads(output("amdgpu-rs", "report", "k.o", "--write-baseline", "-"))["producer"],
]
assert set(producers) == {f"amdgpu-rs {version}"}, producers
assert f"\n## {version}\n" in PAGES[ROOT / "CHANGELOG.md"]
manifests = texts("*.toml", "*/Cargo.toml", "crates/*/Cargo.toml")
own = re.findall(r'^(?:amdgpu-rs.*)?version = "(\d+\.[^"]*)"', "".join(manifests.values()), re.M)
assert own == [version], own

broken = []
for page, text in PAGES.items():
    for link in links(text):
        file, _, anchor = link.partition("#")
        target = (page.parent / file).resolve() if file else page
        if not target.exists() or anchor and anchor not in anchors(PAGES[target]):
            broken.append(f"{page.name}: {link}")
for path, text in (rust | texts("cmake/*", "examples/*.*", "lit-tests/support/*.py", "lit-tests/*/*.test")).items():
    broken += [f"{path}: {name}" for name in re.findall(r"\bdocs/[\w-]+\.md", text) if ROOT / name not in PAGES]
assert not broken, "\n".join(broken)

listed = {(ROOT / link.partition("#")[0]) for link in links(PAGES[ROOT / "README.md"])}
assert set(PAGES) - listed == {ROOT / "README.md"}, set(PAGES) - listed
