import re

from direct_load_runs import RUNS, SOURCE, check
from emulator import faults
from machine import GPUS, Build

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
