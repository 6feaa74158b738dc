"""The plugin's report and llc's own figures for the same module."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from llvm_tools import BINDIR, opt, run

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


def llc(ir, *flags):
    """What each kernel declares, with the occupancy that llc remarks on where that is a number."""
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, "code.o")
        command = [f"{BINDIR}/llc", TRIPLE, "-filetype=obj", "-o", code, *flags]
        command.append("-pass-remarks-analysis=kernel-resource-usage")
        done = subprocess.run(command, input=ir, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        declared = declared_in(code)
    waves = dict(re.findall(r"Function Name: (\S+)\n.*?Occupancy \[waves/SIMD\]: (\S+)", done.stderr, re.S))
    return {
        name: {"declared": figures, "waves": int(waves[name]) if waves[name].isdigit() else None}
        for name, figures in declared.items()
    }


def expect(ours, right, *context):
    assert ours == right, f"{' '.join(map(str, context))}:\n  ours  {ours}\n  right {right}"
