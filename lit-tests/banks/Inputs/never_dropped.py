from findings import HEADER, Compiled
from machine import write

# In each of these, all lanes are in one bank of `s`.
JUDGED = {
    "volatile_load": "USE(((volatile unsigned *)s)[X * 32])",
    "volatile_store": "((volatile unsigned *)s)[X * 32] = n",
    "volatile_wide": "USE(((volatile four *)s)[X * 8])",
    "volatile_loop": "ROLLED for (volatile unsigned *at = s + X * 32; n; --n) USE(*at++)",
    "volatile_callee": "fetch(s + X * 32)",
    "atomic_load": "USE(__atomic_load_n(&s[X * 32], __ATOMIC_RELAXED))",
    "atomic_add": "__atomic_fetch_add(&s[X * 32], n, __ATOMIC_RELAXED)",
    "volatile_atomic": "__atomic_fetch_add((volatile unsigned *)&s[X * 32], n, __ATOMIC_RELAXED)",
    "atomic_loop": "__atomic_fetch_nand(&s[X * 32], n, __ATOMIC_RELAXED)",
    "nontemporal": "USE(__builtin_nontemporal_load(&s[X * 32]))",
    "copied": "__builtin_memcpy(&s[X * 32], p, 12)",
    "through_integer": "USE(*(volatile unsigned *)((unsigned long)s + X * 128))",
    "without_variable": "USE(*(volatile unsigned *)(__attribute__((address_space(3))) unsigned *)(X * 128 + 4))",
}
NOT_KNOWN = {
    "either_memory": ("pointer", "USE(((volatile unsigned *)(n ? s : p))[X * 32])"),
    "laundered": ("pointer", 'unsigned *at = s + X * 32; asm("" : "+v"(at)); USE(*at)'),
    "stored": ("pointer", "((unsigned *volatile *)p)[X] = s + X * 32; USE(*((unsigned *volatile *)p)[X])"),
    "aperture": ("pointer", 'unsigned *at; asm("s_mov_b64 %0, src_shared_base" : "=s"(at)); USE(at[X * 32])'),
    "flat_assembly": ("untraced", 'asm volatile("flat_store_dword %0, %1" :: "v"(s + X * 32), "v"(n))'),
    "upper_case": ("untraced", 'asm volatile("DS_WRITE_B32 %0, %0" :: "v"(X * 128))'),
    "encoded": ("untraced", 'asm volatile(".long 0xd81a0000, 0")'),
}
# These have no conflict, and no access that is not known.
CLEAN = {
    "volatile_row": "USE(((volatile unsigned *)s)[X])",
    "volatile_global": "USE(s[X]); USE((*(volatile unsigned **)p)[X * 32])",
    "volatile_private": "volatile unsigned own[8] = {}; USE(own[X % 8]); USE(((volatile unsigned *)s)[X])",
    "global_assembly": 'USE(s[X]); asm volatile("flat_store_dword %0, %1 ; not lds" :: "v"(p + X * 32), "v"(n))',
}
BODIES = JUDGED | {name: body for name, (_, body) in NOT_KNOWN.items()} | CLEAN
ARRAY = "__shared__ unsigned s[2200]; KEEP(s);"
SOURCE = write(
    HEADER
    + "static OUTLINED void fetch(volatile unsigned *at) { USE(*at); }\n"
    + "".join(
        f"KERNEL EXACTLY(64) {name}(unsigned *p, unsigned n) {{ {ARRAY * (name != 'without_variable')} {body}; }}\n"
        for name, body in BODIES.items()
    ),
    ".hip",
)

for build in ({"gpu": "gfx90a"}, {"gpu": "gfx1100"}, {"gpu": "gfx942", "level": 0}):
    compiled = Compiled(SOURCE, **build)
    for name in JUDGED | NOT_KNOWN:
        check = compiled.check(name)
        assert check["accesses"] and (compiled.ways(name) > 2 or check["most_ways"] is None), (build, name, check)
    if build.get("level") == 0:
        continue
    for name in JUDGED:
        assert compiled.ways(name) > 2, (build, name, compiled.check(name))
    for name, (reason, _) in NOT_KNOWN.items():
        assert compiled.reasons(name) == {reason}, (build, name, compiled.check(name))
    for name in CLEAN:
        check = compiled.check(name)
        assert (check["accesses"], check["unknown"], check["most_ways"]) == (1, [], 1), (build, name, check)

compiled = Compiled(SOURCE)
for name in ("volatile_load", "volatile_store", "volatile_wide", "volatile_loop", "volatile_callee"):
    worst = compiled.conflicts(name)[0]
    assert worst["variable"] == f"{name}::s" and worst["source"], worst
assert compiled.ways("volatile_store") <= compiled.counted_ways(
    "volatile_store", compiled.device.array(1), 1, threads=64
)
