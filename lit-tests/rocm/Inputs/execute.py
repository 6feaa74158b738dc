import os
import random
from dataclasses import dataclass, replace

import direct_load_runs
import hip_programs
from emulator import Device
from linked import split
from llvm_tools import opt, run
from machine import GPUS, Build, fresh, link, write
from rocm import BackEnd, oldest_and_newest
from traced import Lowering, Overlay, Split

SEEDS = range(int(os.environ.get("TEST_SEEDS", "8")))
KINDS = [Lowering, Lowering, Overlay, Split]


@dataclass(frozen=True)
class AmdBuild(Build):
    """Our passes run in opt, and one of AMD's back ends generates the code."""

    back_end: BackEnd = None

    def objects(self, *sources):
        whole, lowered = fresh(".bc"), fresh(".bc")
        run("llvm-link", *self.bitcode(sources), "-o", whole)
        opt(self.passes or "amdgpu-lower-module-lds", f"-mcpu={self.gpu}", whole, "-o", lowered)
        modules = split(lowered, fresh(".part"), self.parts) if self.route == "split" else [lowered]
        return [self.back_end.compile(module, gpu=self.gpu, level=self.level) for module in modules]

    def code_object(self, *sources):
        return link(self.objects(*sources))


def run_generated(build):
    generated, objects = [KINDS[seed % len(KINDS)](seed) for seed in SEEDS], []
    for program in generated:
        lower = random.Random(program.seed).choice(program.lowerings)
        route = "split" if program.seed % 2 else "clang"
        objects += replace(build, lower=lower, route=route, parts=2).objects(write(program.ir, ".ll"))
    gpu = Device(link(objects))
    for program in generated:
        program.check(gpu)


for back_end, gpu in zip(oldest_and_newest(), GPUS, strict=True):
    build = AmdBuild(gpu, back_end=back_end)
    for variant in (replace(build, lower="overlay"), replace(build, lower="strategy=table", route="split")):
        hip_programs.check(variant.load(hip_programs.INPUTS / "programs.hip", hip_programs.INPUTS / "library.hip"))
    device = build.load(direct_load_runs.SOURCE)
    for launch in direct_load_runs.RUNS:
        direct_load_runs.check(device, *launch)
    run_generated(build)
