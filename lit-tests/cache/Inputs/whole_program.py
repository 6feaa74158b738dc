from cached import HEADER, compile, hip
from linked import kernels
from llvm_tools import run


def both(build, source, *flags):
    return [build(source, *flags, cache=cache) for cache in ("cache", None)]


# A constant whose address is passed on exists once, and its number is in no key.
TEXT = """constexpr const char *NAMES = "north\\0south"; DEVICE const char *cursor = NAMES;
KERNEL offset(long *p) { *p = cursor - NAMES; }
KERNEL start(const char **p) { *p = NAMES; }
"""
assert hip(TEXT).bytes.count(b"north\0south") == 1
assert hip('KERNEL other(const char **p) { *p = "earlier"; } DEVICE const char *first = "x";' + TEXT).misses == 2

# A virtual function goes with the vtable that the optimizer removes.
VIRTUAL = """struct Shape {
  DEVICE virtual int area(int x) { return x; }
  DEVICE virtual int unused(int x) { static SHARED volatile int tile[8000]; volatile int frame[999]; return tile[x] + frame[x]; }
};
KERNEL local(int *p) { Shape shape, *known = &shape; *p = known->area(*p); }
KERNEL other(int (*pointer)(int), int *p) { *p = pointer(*p); }
"""
cached, uncut = both(hip, VIRTUAL, "-Werror", "-Wframe-larger-than=1024")
assert cached.misses and kernels(cached.output) == kernels(uncut.output)

# A pass calls this by its name.
HOOK = (
    HEADER
    + """define void @__cyg_profile_func_enter(ptr, ptr) noinline {
  call void asm sideeffect "", "~{v100}"()
  ret void
}
define amdgpu_kernel void @k() "instrument-function-entry-inlined"="__cyg_profile_func_enter" {
  ret void
}"""
)
cached, uncut = both(compile, HOOK)
assert "a pass came to use '__cyg_profile_func_enter'" in cached.errors and cached.bytes == uncut.bytes

# Internalizing spares an alias that has a use, and a function in llvm.used.
SPARED = (
    HEADER
    + """@llvm.used = appending addrspace(1) global [1 x ptr] [ptr @replaceable], section "llvm.metadata"
@nickname = alias void (), ptr @plain
@holder = addrspace(1) global ptr @nickname
define void @plain() noinline {
  ret void
}
define weak void @replaceable() {
  ret void
}
define amdgpu_kernel void @a(ptr %p) {
  call void @replaceable()
  store ptr addrspace(1) @holder, ptr %p
  ret void
}
define amdgpu_kernel void @b() {
  call void @replaceable()
  ret void
}"""
)
cached, uncut = both(compile, SPARED, "-mllvm=-amdgpu-internalize-symbols")
exports = [run("llvm-nm", "--extern-only", "--just-symbol-name", done.output) for done in (cached, uncut)]
assert exports[0] == exports[1] and "the linker may replace 'replaceable'" in cached.errors

# The back end keeps state from one such kernel to the next.
SCHEDULED = "KERNEL k_{0}({0}) {{ __builtin_amdgcn_iglp_opt(1); }}"
done = hip("".join(map(SCHEDULED.format, ["int", "long", "float"])), LOG="debug")
assert done.errors.count("a worker starts on 1 units") >= 3
