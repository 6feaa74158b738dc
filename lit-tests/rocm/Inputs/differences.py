import re
import subprocess
import sys
from pathlib import Path

from linked import TARGET, kernels, split
from llvm_tools import opt, run
from machine import ROOT, Build, link, write
from rocm import back_ends, library

INPUTS, TESTS = Path(__file__).parent, ROOT / "lit-tests"


def lowered(source, parameters=""):
    output = Path(f"{source.stem}.lowered.bc")
    opt(f"amdgpu-lower-module-lds<{parameters}>", *TARGET, source, "-o", output)
    return output


def sizes(back_end, *modules):
    code_object = link([back_end.compile(module) for module in modules])
    return {name: figures["lds"] for name, figures in kernels(code_object).items()}


def sanitizer_keeps_its_checks(back_end):
    """ROCm 6.4 calls itself LLVM 19, but sanitizes LDS."""
    assembly = back_end.compile(lowered(INPUTS / "sanitized.ll"), ".s", features="+xnack").read_text()
    assert "__asan_report_store" in assembly and "__asan_report_load" in assembly


def split_costs_no_lds(back_end):
    """ROCm 7.1 calls itself LLVM 20, but has the module struct of 22."""
    for source in (TESTS / "split/either-rule.ll", TESTS / "split/lds.ll"):
        whole, parts = sizes(back_end, source), sizes(back_end, *split(source, source.stem, 2))
        assert whole.keys() == parts.keys() and all(parts[name] <= whole[name] for name in whole), (parts, whole)


def placed_structs_stay_in_place(back_end):
    """ROCm 6.4 raises the alignment of a definition that has an address."""
    assert sizes(back_end, lowered(TESTS / "lds/realignment.ll", "strategy=module")) == {"k": 16}


def debuggers_find_variables(back_end):
    """ROCm 7.1 and 7.2 locate only globals of address space 1."""
    (module,) = Build(level=1, flags=("-g",)).bitcode([TESTS / "lds/debug-info.hip"])
    for modules in ([lowered(module)], split(lowered(module), "debug", 2)):
        code_object = link([back_end.compile(module) for module in modules])
        for name, offset in (("tile", 0), ("count", 256)):
            entry = run("llvm-dwarfdump", f"--name={name}", code_object)
            assert re.search(rf"DW_OP_mul, DW_OP_plus_uconst {offset:#x}, DW_OP_lit., DW_OP_swap, DW_OP_xderef", entry)


def amds_expressions_keep_their_locations(back_end):
    """Only AMD's LLVM reads them, so they take the place of the test's stand-ins once our pass has run."""
    text = opt("amdgpu-lower-module-lds", *TARGET, "-S", TESTS / "lds/amd-debug-info.ll")
    source = write(text.replace("DW_OP_LLVM_tag_offset, 0", "DIOpArg(0, ptr addrspace(3)), DIOpDeref(i32)"), ".ll")
    entry = run("llvm-dwarfdump", "--name=second", back_end.compile(source))
    assert "DW_OP_constu 0x100, DW_OP_plus" in entry, entry
    # The plugin sees this operation in their place, and knows it by its being past DW_OP_LLVM_fragment.
    ask = (
        "import ctypes, sys; print(ctypes.CDLL(sys.argv[1])[sys.argv[2]](b'DW_OP_LLVM_poisoned', ctypes.c_size_t(19)))"
    )
    function = "_ZN4llvm5dwarf20getOperationEncodingENS_9StringRefE"
    assert int(subprocess.check_output([sys.executable, "-c", ask, library(back_end.release), function])) > 0x1000


for back_end in back_ends():
    sanitizer_keeps_its_checks(back_end)
    split_costs_no_lds(back_end)
    placed_structs_stay_in_place(back_end)
    debuggers_find_variables(back_end)
    amds_expressions_keep_their_locations(back_end)
