"""guids.py UNCUT CACHED: the symbols that both modules have, a local one among them, have the same GUIDs."""

import re
import sys

from llvm_tools import run


def guids(path):
    text = run("llvm-dis", path, "-o", "-")
    numbers = dict(re.findall(r"^(!\d+) = !\{i64 (-?\d+)\}", text, re.M))
    return {name: numbers[node] for name, node in re.findall(r"^[^@;\n]*@([\w.]+).*!guid (!\d+)", text, re.M)}


uncut, cached = map(guids, sys.argv[1:])
shared = uncut.keys() & cached.keys()
assert {"_ZL6mirrorf", "_Z4flipPf"} <= shared, shared
assert all(uncut[name] == cached[name] for name in shared), (uncut, cached)
assert len(set(cached.values())) == len(cached), cached
