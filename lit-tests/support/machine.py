"""Builds code objects as users do, in the working folder, and loads them into the emulator.

Every compile and link of the machine tests goes through `Build`, and inherits the environment. So a variable such
as AMDGPU_RS_CACHE reaches them all. File names repeat from run to run.
"""

import itertools
import os
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from emulator import Device
from llvm_tools import BINDIR, MAJOR, PLUGIN

ROOT = Path(__file__).resolve().parents[2]
GPUS = ("gfx90a", "gfx942")
NUMBERS = itertools.count()


def fresh(suffix):
    return Path(f"{next(NUMBERS)}{suffix}")


def write(text, suffix):
    path = fresh(suffix)
    path.write_text(text)
    return path


def tool(name, *arguments, output, passes=""):
    command, path = [os.path.join(BINDIR, name), *map(str, arguments)], fresh(output)
    environment = os.environ | ({"AMDGPU_RS_PASSES": passes} if passes else {})
    done = subprocess.run([*command, "-o", path], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(command)} exited {done.returncode}:\n{done.stderr}"
    return path


def link(objects):
    return tool("ld.lld", "-shared", "--no-undefined", *objects, output=".co")


@cache
def device_libraries():
    """Debian 12's, which are older than gfx942 and version 6, but whose code suits both."""
    folder, installed = Path("device-libraries"), Path("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode")
    names = {path.name: path.name for path in installed.iterdir()}
    names.setdefault("oclc_isa_version_942.bc", "oclc_isa_version_940.bc")
    names.setdefault("oclc_abi_version_600.bc", "oclc_abi_version_500.bc")
    folder.mkdir(exist_ok=True)
    for name, target in names.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(installed / target)
    return folder


@dataclass(frozen=True)
class Build:
    """A way to build HIP (.hip) and IR (.ll) sources.

    route         clang: clang generates each source's code. rdc: lld does, from bitcode. split: llc does, from parts
    lower         parameters of amdgpu-lower-module-lds
    rocm          with HIP's headers and device libraries
    flags         for clang
    partitions    lld's, on the rdc route
    parts, split  the split route's count, and its further parameters
    """

    gpu: str = "gfx90a"
    level: int = 2
    version: int = 5
    route: str = "clang"
    lower: str = ""
    plugin: bool = True
    rocm: bool = False
    flags: tuple = ()
    partitions: int = 8 if MAJOR >= 21 else 1
    parts: int = 3
    split: tuple = ()

    @property
    def passes(self):
        return f"amdgpu-lower-module-lds<{self.lower}>" if self.lower else ""

    @property
    def default_version(self):
        """For IR that names none."""
        return f"-amdhsa-code-object-version={self.version}"

    def clang(self, source, *flags, output):
        if Path(source).suffix != ".hip":
            language = ["--target=amdgcn-amd-amdhsa", f"-mcpu={self.gpu}", "-nogpulib"]
        else:
            language = ["-xhip", f"--offload-arch={self.gpu}", "--offload-device-only", "--no-gpu-bundle-output"]
            if self.rocm:
                language += [f"--config={ROOT}/examples/debian12/hip.cfg", "-w"]
                language += [f"--rocm-device-lib-path={device_libraries()}"]
                language += ["-Wno-missing-template-arg-list-after-template-kw"]
            else:
                language += ["-nogpulib", "-nogpuinc"]
        common = [f"-O{self.level}", f"-mcode-object-version={self.version}", *self.flags]
        plugin = [f"-fpass-plugin={PLUGIN}"] * self.plugin
        return tool("clang++", *language, *common, *plugin, *flags, source, output=output, passes=self.passes)

    def bitcode(self, sources):
        return [self.clang(source, "-fgpu-rdc", "-emit-llvm", "-c", output=".bc") for source in sources]

    def lld(self, sources, *flags, output):
        """The link that clang's driver runs for -fgpu-rdc."""
        options = [f"-plugin-opt={option}" for option in (f"mcpu={self.gpu}", f"O{self.level}")]
        options += [f"--lto-CGO{self.level}", "-plugin-opt=-amdgpu-internalize-symbols"]
        options += [f"-plugin-opt={self.default_version}", *flags]
        return tool("ld.lld", "-shared", "--no-undefined", *options, *sources, output=output, passes=self.passes)

    def objects(self, *sources):
        """Relocatable objects, for `link`. Without the split route, the sources must be IR."""
        if self.route == "clang":
            return [self.clang(source, "-fPIC", "-c", output=".o") for source in sources]
        assert self.route == "split" and self.plugin
        modules, prefix = self.bitcode(sources), fresh(".part")
        whole = tool("llvm-link", *modules, output=".bc") if modules[1:] else modules[0]
        split = ";".join([f"parts={self.parts}", f"out={prefix}", *self.split])
        passes = f"{self.passes or 'amdgpu-lower-module-lds'},amdgpu-split-module<{split}>"
        tool("opt", f"-load-pass-plugin={PLUGIN}", f"-mcpu={self.gpu}", f"-passes={passes}", whole, output=".bc")
        flags = [f"-mcpu={self.gpu}", f"-O{self.level}", self.default_version, "-relocation-model=pic", "-filetype=obj"]
        return [tool("llc", *flags, f"{prefix}{part}", output=".o") for part in range(self.parts)]

    def code_object(self, *sources):
        print(self, *sources, flush=True)
        if self.route == "rdc":
            flags = [f"--load-pass-plugin={PLUGIN}"] * self.plugin + [f"--lto-partitions={self.partitions}"]
            return self.lld(self.bitcode(sources), *flags, output=".co")
        if self.route == "clang" and Path(sources[0]).suffix == ".hip":
            (source,) = sources
            return self.clang(source, output=".co")
        return link(self.objects(*sources))

    def load(self, *sources):
        return Device(self.code_object(*sources))

    def assembly(self, source):
        return self.clang(source, "-S", output=".s").read_text()

    def load_assembly(self, text):
        flags = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={self.gpu}", "-filetype=obj"]
        return Device(link([tool("llvm-mc", *flags, write(text, ".s"), output=".o")]))
