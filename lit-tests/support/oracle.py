"""The plugin's report and llc's own figures for the same module."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from llvm_tools import BINDIR, MAJOR, opt, run

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"
METADATA = {
    "sgprs": "sgpr_count",
    "vgprs": "vgpr_count",
    "agprs": "agpr_count",
    "lds_bytes": "group_segment_fixed_size",
    "stack_bytes": "private_segment_fixed_size",
    "dynamic_stack": "uses_dynamic_stack",
}


def report(ir, *flags, parameters=""):
    passes = f"amdgpu-resource-usage<json=/dev/stdout;{parameters}>"
    return json.loads(opt(passes, TRIPLE, "-disable-output", *flags, stdin=ir))


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def declared_in(code_object):
    """Each kernel's figures in the metadata."""
    entries = re.split(r"^  - ", run("llvm-readelf", "--notes", code_object), flags=re.M)[1:]
    entries = [dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.M)) for entry in entries]
    return {
        entry["name"]: {ours: json.loads(entry.get(theirs, "0")) for ours, theirs in METADATA.items()}
        for entry in entries
        if "symbol" in entry
    }


def as_of_llvm_23(waves, sgprs, flags):
    """Older ones forget that SGPRs are rounded up, and that the trap handler takes some. The steps are LLVM 23's."""
    if MAJOR >= 23 or re.search(r"-mcpu=gfx1", text := " ".join(map(str, flags))):
        return waves
    gfx7, gfx9 = {32: 10, 40: 9, 48: 8, 56: 7, 64: 6, 80: 5, 112: 4}, {64: 10, 80: 8, 96: 7, 112: 6}
    steps = gfx7 if re.search(r"-mcpu=gfx[67]", text) else gfx9
    return min(waves, steps[min(most for most in steps if most >= sgprs)])


def allotted_sgprs(code_object):
    """Those of each kernel's descriptor, which has the back end's padding."""
    text = run("llvm-objdump", "-D", "-j.rodata", code_object)
    return {name: int(n) for name, n in re.findall(r"amdhsa_kernel (\S+).*?amdhsa_next_free_sgpr (\d+)", text, re.S)}


def llc(ir, *flags):
    """What each kernel declares, with the occupancy that llc remarks on where that is a number."""
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, "code.o")
        command = [f"{BINDIR}/llc", TRIPLE, "-filetype=obj", "-o", code, *flags]
        command.append("-pass-remarks-analysis=kernel-resource-usage")
        done = subprocess.run(command, input=ir, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        declared = declared_in(code)
        # Padding costs a wave only there.
        may_be_cut = "[waves/SIMD]: 9" in done.stderr and any(re.match("-mcpu=gfx[89]", str(flag)) for flag in flags)
        allotted = allotted_sgprs(code) if may_be_cut else {}
    waves = dict(re.findall(r"Function Name: (\S+)\n.*?Occupancy \[waves/SIMD\]: (\S+)", done.stderr, re.S))
    sgprs = {name: max(figures["sgprs"], allotted.get(name, 0)) for name, figures in declared.items()}
    return {
        name: {
            "declared": figures,
            "waves": as_of_llvm_23(int(waves[name]), sgprs[name], flags) if waves[name].isdigit() else None,
        }
        for name, figures in declared.items()
    }


def expect(ours, right, *context):
    assert ours == right, f"{' '.join(map(str, context))}:\n  ours  {ours}\n  right {right}"
