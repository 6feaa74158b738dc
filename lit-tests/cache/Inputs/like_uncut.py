from cached import compile, link, seeds, write
from linked import kernels, symbols
from llvm_tools import run
from split_modules import Module

INTERNALIZE = ["-mllvm", "-amdgpu-internalize-symbols"]
EXTRAS = """
@set = internal addrspace(1) global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 9, ptr @constructor, ptr null }]
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @listed], section "llvm.metadata"
define internal void @constructor() {
  store VOLATILE i32 7, ptr addrspace(1) @set
  ret void
}
define linkonce_odr void @listed() {
  ret void
}
define linkonce_odr void @unused() {
  ret void
}
define amdgpu_kernel void @reads(ptr %p) {
  %x = load i32, ptr addrspace(1) @set
  store i32 %x, ptr %p
  ret void
}
"""


def by_clang(ir, flags, cache):
    done = compile(ir, *flags, cache=cache)
    run("ld.lld", "-shared", done.output, "-o", f"{done.output}.co")
    return done, f"{done.output}.co"


def by_lld(ir, flags, cache):
    run("opt", write(ir, ".ll"), "-o", "source.bc")
    done = link(["source.bc"], *flags, *["--lto-partitions=3"] * bool(cache), cache=cache)
    return done, done.output


ROUTES = [
    (by_clang, ["-O2"]),
    (by_clang, ["-O0"]),
    (by_clang, ["-O2", *INTERNALIZE]),
    (by_lld, []),
    (by_lld, INTERNALIZE),
]

for seed in seeds(20):
    module = Module(seed)
    module.add_variables()
    module.add_lds()
    if module.random.random() < 0.5:
        module.add_oddities()
    ir = module.to_ir() + module.random.choice(
        ["", EXTRAS.replace("VOLATILE", ""), EXTRAS.replace("VOLATILE", "volatile")]
    )
    build, flags = ROUTES[seed % len(ROUTES)]
    print("seed", seed, flush=True)
    (done, ours), (uncut, whole) = build(ir, flags, "cache"), build(ir, flags, None)
    assert done.misses > 1 and done.errors.count("warning") == uncut.errors.count("warning"), done.errors
    assert run("llvm-readelf", "--notes", ours).count("NT_AMDGPU_METADATA") == 1
    for which in "defined", "undefined":
        assert not (differing := symbols(ours, which) ^ symbols(whole, which)), differing
    found, wanted = kernels(ours), kernels(whole)
    assert found.keys() == wanted.keys()
    for kernel in module.kernels:
        figures = found[kernel.name]
        assert -(-figures["lds"] // 512) <= -(-wanted[kernel.name]["lds"] // 512), kernel.name
        needed = max(function.vgprs for function in module.reached(kernel))
        assert figures["vgprs"] >= min(needed, wanted[kernel.name]["vgprs"]), kernel.name
