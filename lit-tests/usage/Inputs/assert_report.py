"""Holds a JSON report to the `; PREFIX: python expression` lines of a test: REPORT TEST [PREFIX].

Kernels and functions are variables, under their names, and fields are attributes.
"""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

report_file, test, prefix = [*sys.argv[1:], "ASSERT"][:3]
report = json.loads(Path(report_file).read_text(), object_hook=lambda fields: SimpleNamespace(**fields))
scope = {function.name: function for function in report.functions}
for kernel in report.kernels:
    scope[kernel.name] = SimpleNamespace(**vars(scope[kernel.name]) | vars(kernel))
scope |= {
    "report": report,
    "names": lambda path: [step.function for step in path],
    "kinds": lambda kernel: [finding.kind for finding in kernel.findings],
}

claims = re.findall(rf"^(?:;|//)? *{prefix}: (.*)$", Path(test).read_text(), re.M)
assert claims, f"{test} has no {prefix} lines"
failed = [claim for claim in claims if not eval(claim, scope)]
for claim in failed:
    print(f"false: {claim}")
    for subject in sorted(set(re.findall(r"\b\w+(?:\.\w+)+", claim))):
        if subject.split(".")[0] in scope:
            print(f"  {subject} = {eval(subject, scope)}")
sys.exit(bool(failed))
