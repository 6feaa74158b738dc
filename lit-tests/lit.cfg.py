"""lit's configuration. scripts/test passes the parameters `bindir`, `plugin`, `programs`, `rocm` and `scratch`."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import-not-found]

config: Any
lit_config: Any


def configure(config: Any, parameters: dict[str, str]) -> None:
    bindir, plugin = Path(parameters["bindir"]), parameters["plugin"]
    tests = Path(__file__).resolve().parent
    version = subprocess.check_output([bindir / "llvm-config", "--version"], text=True)
    major = int(version.split(".")[0])

    config.name = f"amdgpu-rs on LLVM {major}"
    config.test_format = lit.formats.ShTest()
    config.suffixes = [".ll", ".hip", ".cl", ".test"]
    config.excludes = ["support", "Inputs"]
    config.test_source_root = str(tests)
    config.test_exec_root = parameters["scratch"]
    config.available_features.add(f"llvm-{major}")
    config.available_features.update(f"llvm-{older}+" for older in range(20, major + 1))
    if b"AMDGPU_RS_TEST_FAULT" in Path(plugin).read_bytes():
        config.available_features.add("fault-injection")

    if shutil.which("chromium"):
        config.available_features.add("chromium")

    # Tests that no LLVM major bears on run only for one.
    if "repeat" not in parameters:
        config.available_features.add("first-llvm")

    libdir = Path(subprocess.check_output([bindir / "llvm-config", "--libdir"], text=True).strip())
    for feature, archive in [("lld-archives", "liblldELF.a"), ("clang-archives", "libclangFrontendTool.a")]:
        if (libdir / archive).exists():
            config.available_features.add(feature)

    # conda-forge keeps FileCheck and its kin in libexec.
    path = [parameters["programs"], str(bindir), str(bindir.parent / "libexec" / "llvm"), os.environ["PATH"]]
    config.environment.update(
        PATH=os.pathsep.join(path),
        HOME=os.environ.get("HOME", "/"),
        PYTHONPATH=str(tests / "support"),
        PYTHONDONTWRITEBYTECODE="1",
        # The order of a set may reach a generated program.
        PYTHONHASHSEED="0",
        TEST_LLVM_BINDIR=str(bindir),
        TEST_PLUGIN=plugin,
    )
    config.environment |= {name: os.environ[name] for name in ("TEST_SEEDS", "TEST_FIRST_SEED") if name in os.environ}
    config.substitutions += [
        ("%{in_scratch}", "rm -rf %t && mkdir %t && cd %t"),
        ("%opt", f"opt -load-pass-plugin {shlex.quote(plugin)}"),
        ("%plugin", shlex.quote(plugin)),
        ("%python", shlex.quote(sys.executable)),
        ("%{root}", shlex.quote(str(tests.parent))),
        ("%{support}", shlex.quote(str(tests / "support"))),
        ("%{major}", str(major)),
        ("%{bindir}", shlex.quote(str(bindir))),
        ("%{scratch}", shlex.quote(parameters["scratch"])),
    ]


def limit_time(lit_config: Any) -> None:
    is_supported, reason = lit_config.maxIndividualTestTimeIsSupported
    if is_supported:
        lit_config.maxIndividualTestTime = 600
    else:
        lit_config.warning(f"tests have no time limit: {reason}")


configure(config, lit_config.params)  # noqa: F821
limit_time(lit_config)  # noqa: F821
