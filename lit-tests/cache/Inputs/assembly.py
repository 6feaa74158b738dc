import re

from cached import HEADER, compile, hip, link
from emulator import Device
from llvm_tools import run

RDC = ["-fgpu-rdc", "-emit-llvm", "-c"]
STORE = (
    r"s_getpc_b64 s[20:21]\n s_add_u32 s20, s20, NAME@rel32@lo+4\n s_addc_u32 s21, s21, NAME@rel32@hi+12\n"
    r" v_mov_b32 v9, 0\n global_store_dword v9, VALUE, s[20:21]\n s_waitcnt vmcnt(0)"
)


def store(name, value="%0"):
    return STORE.replace("NAME", name).replace("VALUE", value)


def mailbox(text, size=1):
    return f"""
static DEVICE volatile int box7[{size}] asm("box7");
KERNEL set(int *p) {{ asm volatile("{text}" :: "v"(*p), "n"(7) : "s20", "s21", "v9", "scc", "memory"); *p = box7[0]; }}
KERNEL get(int *p) {{ *p = box7[0]; }}
"""


for source in [mailbox(store("box7")), mailbox(store("box7"), size=1000), mailbox(store("box%c1"))]:
    done = hip(source)
    assert done.counts
    device = Device(done.output)
    device.launch("set", device.array([42]))
    device.launch("get", cell := device.array([0]))
    assert cell.read() == [42], source
    assert len(re.findall(r" [bBdD] box7$", run("llvm-nm", done.output), re.M)) == 1

# A second instance of these would be an error. Those with labels of their own tie no kernels together.
ONCE = ["again: s_nop 0", "/* why */ .Lagain:", "at%c0: s_nop 0", r".macro pause\n s_nop 0\n.endm", ".equiv delay, 3"]
REPEATABLE = [r"1: s_nop 0\n s_cbranch_scc1 1b", r".Lagain%=: s_nop 0\n.p2align 3"]
for text in ONCE + REPEATABLE:
    for linkage in "", "static":
        source = f"""{linkage} DEVICE __attribute__((noinline)) void pause() {{ asm volatile("{text}" :: "n"(1)); }}
            KERNEL a(int *p) {{ pause(); *p = 1; }} KERNEL b(int *p) {{ pause(); *p = 2; }}"""
        done = hip(source, *RDC)
        assert sum(done.counts) == (2 if text in ONCE else 3), (text, done.errors)
        link([done.output], cache=None)


def kernel(name, text):
    return f'KERNEL {name}(int *p) {{ asm volatile("{text}" : "=v"(*p)); }}\n'


# What depends on the order of functions, or changes a symbol's binding, is compiled as a whole.
ORDER = "uses a constant or a macro that another function sets"
WHOLE = [
    (kernel("z", ".set tile, 16") + kernel("y", ".set tile, 32") + kernel("x", "v_mov_b32 %0, tile"), ORDER),
    (kernel("setup", r".macro nothing\n s_nop 0\n.endm") + kernel("apply", "nothing"), ORDER),
    (
        'DEVICE int count asm("count"); KERNEL a() { count++; } KERNEL b(int *p) { *p = count; asm(".globl count"); }',
        "exports a symbol",
    ),
]
for source, reason in WHOLE:
    done = hip(source)
    assert reason in done.errors and done.bytes == hip(source, cache=None).bytes, source

# The body of a macro names a label that another kernel defines.
MACRO = r"""module asm ".macro find"
module asm "s_add_u32 s0, s0, table@rel32@lo"
module asm ".endm"
define amdgpu_kernel void @a() {
  call void asm sideeffect "table: s_nop 0", ""()
  ret void
}
define amdgpu_kernel void @b() {
  call void asm sideeffect "find", "~{s0},~{scc}"()
  ret void
}"""
done = compile(HEADER + MACRO)
assert done.counts == (0, 2) and run("llvm-nm", "--undefined-only", done.output) == ""

# A function that the pipeline makes local could lose its name to another unit's copy, which takes other arguments.
NAMED = """extern "C" DEVICE __attribute__((used, noinline)) int triple(int, int x) { return 3 * x; }
KERNEL a(int *p) { *p = triple(0, *p); }
KERNEL b(int *p) { asm volatile("s_add_u32 %0, 0, triple@rel32@lo" : "=s"(*p) :: "scc"); }"""
internalized = hip(NAMED, *RDC, "-fno-offload-lto", "-mllvm=-amdgpu-internalize-symbols")
assert "a local symbol that assembly names" in internalized.errors
