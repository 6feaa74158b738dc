"""report-v1.json was written by the first release, and is never regenerated: every release must read it."""

import codecs
import json
import subprocess
import sys
from pathlib import Path

from llvm_tools import BINDIR, PLUGIN
from oracle import TRIPLE, expect, report

same, worse, variant = map(Path, sys.argv[1:])
stored = Path(__file__).with_name("report-v1.json").read_text()


def compare(baseline, module):
    variant.write_bytes(baseline)
    passes = f"-passes=amdgpu-resource-usage<baseline={variant}>"
    command = [f"{BINDIR}/opt", "-load-pass-plugin", PLUGIN, TRIPLE, "-mcpu=gfx90a", passes, "-disable-output"]
    done = subprocess.run([*command, module], capture_output=True, text=True)
    return done.returncode, done.stderr


def fields(value, path=""):
    """The path and type of everything in a report."""
    if isinstance(value, dict):
        return {field for key, inner in value.items() for field in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for inner in value for field in fields(inner, f"{path}[]")} | {(path, list)}
    return {(path, type(value))}


expect(fields(json.loads(stored)) - fields(report(same.read_text(), "-mcpu=gfx90a")), set(), "fields lost")
expect(compare(stored.encode(), same)[0], 0)
verdict = compare(stored.encode(), worse)
assert verdict[0] == 1 and "kernel @alone lost occupancy, from 7 to 4 waves" in verdict[1], verdict

for same_report in [
    codecs.BOM_UTF8 + stored.encode(),
    stored.replace("\n", "\r\n").encode(),
    stored.replace("\n", "\r\n").encode("utf-16"),
    json.dumps(json.loads(stored) | {"added_later": [1]}, sort_keys=True).encode(),
]:
    expect(compare(same_report, worse), verdict)

doubled = json.loads(stored)
doubled["kernels"] *= 2
for damaged, complaint in [
    (b"", "it is no resource report"),
    (stored[:900].encode(), "truncated or damaged report: EOF"),
    (stored.encode().replace(b"alone", b"\xff"), "it is not UTF-8 text"),
    (b"[]", "it is no resource report"),
    (stored.replace('"kernels"', '"lost"').encode(), "it has no `kernels`"),
    (stored.replace('"waves": 7', '"waves": "7"').encode(), 'invalid type: string "7"'),
    (json.dumps(doubled).encode(), "lists the kernel @alone twice"),
    (stored.replace('"version": 1', '"version": 2').encode(), "of version 2, and this release reads up to version 1"),
]:
    status, said = compare(damaged, same)
    assert status == 1 and f"cannot use the baseline '{variant}'" in said and complaint in said, said
