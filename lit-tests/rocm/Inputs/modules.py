import re
from pathlib import Path

from linked import TARGET, kernels, split, symbols
from llvm_tools import opt, run
from lowered import kernel_sizes
from machine import ROOT
from rocm import oldest_and_newest

BACK_ENDS = oldest_and_newest()
ALSO_IN_STOCK_LAYOUTS = {"lds-dynamic", "lds-reachability", "lds-tables"}

# No back end can select a block's address. The other module is left to the back end, so it has no plan.
LEFT_OUT = {"split-block-addresses", "lds-amd-debug-info"}
# Like LLVM 19, this back end fails on these even if no pass of ours has run.
FAILURES = {("6.4.4", "lds-direct-loads"), ("6.4.4", "split-call-profile")}


def back_ends_for(source):
    return [back_end for back_end in BACK_ENDS if (back_end.release, source.stem) not in FAILURES]


def modules(folder):
    """Each module of the folder's tests, under a name of its own."""
    for test in sorted((ROOT / "lit-tests" / folder).glob("*.ll")):
        whole, *sections = re.split(r"^;--- (.*)\n", test.read_text(), flags=re.M)
        files = {f"{test.stem}-{name}": text for name, text in zip(sections[::2], sections[1::2])}
        for name, text in (files or {test.name: whole}).items():
            module = Path(f"{folder}-{name}")
            if module.suffix == ".ll" and module.stem not in LEFT_OUT:
                module.write_text(text)
                yield module


def build(back_end, modules):
    output = f"{modules[0]}-{back_end.release}.co"
    run("ld.lld", "-shared", *(back_end.compile(module) for module in modules), "-o", output)
    return {name: figures["lds"] for name, figures in kernels(output).items()}, symbols(output, "defined")


def check_lowered(source, parameters):
    """Each kernel has the size that the plan gave it, and keeps it through a split."""
    module = Path(f"{source.stem}.{parameters}.ll")
    opt(f"amdgpu-lower-module-lds<{parameters}>", *TARGET, "-S", source, "-o", module)
    planned, parts = kernel_sizes(module.read_text()), split(module, f"{module}.part", 2)
    for back_end in back_ends_for(source):
        sizes, exports = build(back_end, [module])
        # The back end adds dynamic LDS's padding, and the arrays that it moves from the stack.
        assert all(0 <= sizes[kernel] - size < 16 for kernel, size in planned.items()), (sizes, planned)
        assert build(back_end, parts) == (sizes, exports)
    return len(planned)


def check_split(source):
    """The parts export what the whole does, and no kernel has more LDS."""
    whole, parts = source.with_suffix(".bc"), split(source, f"{source}.part", 3)
    run("opt", *TARGET, source, "-o", whole)
    for back_end in back_ends_for(source):
        (sizes, exports), (whole_sizes, whole_exports) = build(back_end, parts), build(back_end, [whole])
        assert exports == whole_exports and sizes.keys() == whole_sizes.keys(), exports ^ whole_exports
        assert all(size <= whole_sizes[kernel] for kernel, size in sizes.items()), (sizes, whole_sizes)
    return len(sizes)


checked = 0
for source in modules("lds"):
    for parameters in ["", *["strategy=hybrid", "strategy=table"] * (source.stem in ALSO_IN_STOCK_LAYOUTS)]:
        checked += check_lowered(source, parameters)
checked += sum(check_lowered(source, "overlay") for source in modules("overlay"))
checked += sum(check_split(source) for source in modules("split"))
assert checked > 100, checked
