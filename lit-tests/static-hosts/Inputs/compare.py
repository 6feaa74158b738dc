"""compare.py TOOL... -- TOOL... -- ARGUMENT...: with every pass on, both tools write the same files."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

PASSES = [
    "amdgpu-expand-constexprs<all>",
    "amdgpu-lower-module-lds<overlay>",
    "print<amdgpu-resource-usage>",
    "amdgpu-resource-usage<json=r.json;html=r.html;annotate>",
    "amdgpu-split-module<parts=2;out=part;manifest=m.json>",
    "amdgpu-split-module<parts=2;out=stock;max-depth=4>",
]


def files_from(folder, command):
    folder.mkdir()
    shutil.copy("module.bc", folder)
    environment = {**os.environ, "AMDGPU_RS_PASSES": ",".join(PASSES)}
    done = subprocess.run(command, cwd=folder, env=environment, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr.decode()
    return {"messages": done.stderr} | {path.name: path.read_bytes() for path in folder.iterdir()}


groups = itertools.groupby(sys.argv[1:], lambda word: word == "--")
shared, static, arguments = (list(words) for is_separator, words in groups if not is_separator)
expected, found = files_from(Path("shared"), shared + arguments), files_from(Path("static"), static + arguments)
assert len(expected) == 10, sorted(expected)
different = [name for name in expected.keys() | found.keys() if expected.get(name) != found.get(name)]
assert not different, different
