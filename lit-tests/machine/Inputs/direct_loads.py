import re
from pathlib import Path

from emulator import faults
from machine import GPUS, Build

SOURCE, VALUES = Path(__file__).with_suffix(".hip"), list(range(100, 164))
RUNS = [
    ("lone", [], [value + 1 for value in VALUES]),
    ("either", [0], [1000 * value + 2 for value in VALUES]),
    ("either", [1], [1000 + value for value in VALUES]),
]


def check(gpu, kernel, arguments, wanted):
    gpu.launch(kernel, gpu.array(VALUES), out := gpu.array(64), *arguments, threads=64)
    assert out.read() == wanted, kernel


if __name__ == "__main__":
    for name in GPUS:
        # Type-based alias information would hide what the lowering's own scopes do.
        for flags in ((), ("-fno-strict-aliasing",)):
            build = Build(name, flags=flags)
            gpu = build.load(SOURCE)
            for run in RUNS:
                check(gpu, *run)

        load_and_wait = r"(\t(?:buffer|global)_load.*lds.*\n(?:.*\n)*?)\ts_waitcnt vmcnt\(0\).*"
        hasty, count = re.subn(load_and_wait, r"\1", build.assembly(SOURCE))
        assert count == 2
        gpu = build.load_assembly(hasty)
        for run in RUNS:
            with faults("in-flight", "ds_read", "LDS byte"):
                check(gpu, *run)
