"""Splits a module, builds it whole and in parts, and holds the two code objects to each other.

    linked.py MODULE PREFIX PARTS [PARAMETER...]

Prints each part's IR under a line `PART n`, then a line of figures for each kernel of the split build.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from llvm_tools import MAJOR, opt, run

TARGET = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"]
NAME = r'@(?:"[^"]*"|[\w.$-]+)'
FIGURES = {
    "lds": "group_segment_fixed_size",
    "vgprs": "vgpr_count",
    "sgprs": "sgpr_count",
    "stack": "private_segment_fixed_size",
    "dynamic": "uses_dynamic_stack",
}


def split(module, prefix, parts, parameters=()):
    text = ";".join([f"parts={parts}", f"out={prefix}", *parameters])
    opt(f"amdgpu-split-module<{text}>", *TARGET, "-disable-output", module)
    return [Path(f"{prefix}{number}") for number in range(parts)]


def link(modules, output, *flags):
    objects = [f"{output}.{number}.o" for number in range(len(modules))]
    for module, obj in zip(modules, objects):
        run("llc", *TARGET, "-filetype=obj", "-relocation-model=pic", *flags, module, "-o", obj)
    run("ld.lld", "-shared", *objects, "-o", output)
    return output


def kernels(code_object):
    found = {}
    for entry in re.split(r"^  - ", run("llvm-readelf", "--notes", code_object), flags=re.M)[1:]:
        keys = dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry.replace("true", "1").replace("false", "0"), re.M))
        if "symbol" in keys:
            assert keys["name"] not in found, f"{keys['name']} is there twice"
            found[keys["name"]] = {ours: int(keys.get(theirs, 0)) for ours, theirs in FIGURES.items()}
            found[keys["name"]]["printf"] = int("hidden_printf_buffer" in entry)
    return found


def symbols(code_object, which):
    """The name and binding of each such dynamic symbol."""
    lines = run("llvm-nm", "--dynamic", "--portability", f"--{which}-only", code_object).splitlines()
    return {tuple(line.split()[:2]) for line in lines}


def check_ir(texts):
    """No symbol has two definitions that a linker sees, and no part declares what it does not use."""
    definitions = Counter()
    for text in texts:
        functions = re.findall(rf"^(define|declare) ([^@]*)({NAME})", text, re.M)
        others = re.findall(rf"^({NAME}) = ((?:\w+ )*)", text, re.M)
        for kind, words, name in functions + [("", words, name) for name, words in others]:
            if kind == "declare" or re.search(r"\bextern(al|_weak)\b", words):
                is_used = re.findall(NAME, text).count(name) > 1 or name == "@llvm.donothing"
                assert is_used or f"{name[1:]}@" in text, f"{name} is declared but not used"
            elif not re.search(r"\b(internal|private|available_externally)\b", words) and not name.endswith(".used"):
                definitions[name] += 1
    assert all(count == 1 for count in definitions.values()), definitions.most_common(1)


def compare(module, parts, *flags):
    """The parts' IR, and the kernels of the split and of the unsplit build."""
    texts = [run("opt", "-passes=verify", "-S", part) for part in parts]
    check_ir(texts)
    ours, whole = link(parts, f"{parts[0]}.split.co", *flags), link([module], f"{parts[0]}.whole.co", *flags)
    assert not (differing := symbols(ours, "defined") ^ symbols(whole, "defined")), differing
    # With debug info, LLVM 19 leaves LDS variables undefined in the unsplit build.
    assert not (missing := symbols(ours, "undefined") - symbols(whole, "undefined")), missing
    found, wanted = kernels(ours), kernels(whole)
    lds = [{name: figures["lds"] for name, figures in build.items()} for build in (found, wanted)]
    # Before 22, back ends disagree on the module struct, and each kernel gets the smaller of their sizes.
    is_smaller = MAJOR < 22 and found.keys() == wanted.keys() and all(lds[0][k] <= lds[1][k] for k in found)
    assert lds[0] == lds[1] or is_smaller, f"LDS is {lds[0]}, but unsplit {lds[1]}"
    return texts, found, wanted


def main(module, prefix, parts, *parameters):
    texts, found, wanted = compare(module, split(module, prefix, int(parts), parameters))
    for number, text in enumerate(texts):
        print(f"PART {number}", *(line for line in text.splitlines()[2:] if line and line[0] != ";"), sep="\n")
    print("KERNELS")
    for name, figures in sorted(found.items()):
        same = "as unsplit" if figures == wanted[name] else "differs"
        print(f"{name}:", *(f"{key}={value}" for key, value in figures.items()), same)


if __name__ == "__main__":
    main(*sys.argv[1:])
