import hashlib
import re
import shutil
from pathlib import Path

from cached import hip, link
from linked import kernels, symbols
from llvm_tools import run

RDC = ["-fgpu-rdc", "-emit-llvm", "-c"]
MAIN = """
DEVICE int outside(int);
static SHARED int tile[64];
static DEVICE int own;
DEVICE int put(int x) { return tile[x] = own++; }
DEVICE int get(int x) { return tile[x]; }
inline DEVICE __attribute__((noinline)) int common(int x) { static SHARED volatile int s[9]; return s[x]; }
DEVICE __attribute__((noinline)) int exact(int x) { return x * 7; }
DEVICE __attribute__((weak)) int replaceable(int x) { return x; }
DEVICE int (*pointer)(int) = common;
KERNEL a(int *p) { *p = put(*p) + common(*p) + exact(*p) + replaceable(1); asm volatile("s_nop 0"); }
KERNEL b(int *p) { *p = get(*p) + common(p[1]) + exact(1) + own + replaceable(2); }
KERNEL c(int *p) { *p = outside(*p); }
KERNEL d(int *p) { *p = outside(7); }
"""
LIBRARY = """
DEVICE int put(int); DEVICE int get(int);
DEVICE int outside(int x) { return put(x) + get(x + 1); }
"""


def exports(bitcode):
    return set(run("llvm-nm", "--extern-only", "--portability", bitcode).splitlines())


def build(main, *flags, cache="cache"):
    library, compiled = hip(LIBRARY, *RDC, *flags, "-cuid=library", cache=cache), hip(main, *RDC, *flags, cache=cache)
    run("opt", "-passes=verify", "-disable-output", compiled.output)
    return compiled, link([compiled.output, library.output], "--no-undefined", cache=cache)


for flags in [], ["-foffload-lto"]:
    (cold, cold_link), (uncut, uncut_link) = build(MAIN, *flags), build(MAIN, *flags, cache=None)
    assert cold.counts == (0, 5)
    assert exports(cold.output) == exports(uncut.output)
    assert symbols(cold_link.output, "defined") == symbols(uncut_link.output, "defined")
    text = run("llvm-dis", cold.output, "-o", "-")
    assert len(re.findall(r"^@_ZL4tile\S* = internal", text, re.M)) == 1 and "amdgpu.rs" not in text, text
    assert len(re.findall(r"^define .*@_Z6commoni", text, re.M)) == 1
    assert len(re.findall(r"^define .*@_Z11replaceablei", text, re.M)) == 1 and "define weak" in text
    assert re.search(r"^!llvm.ident = !\{!\d+\}", text, re.M)
    assert all(
        figures["lds"] <= kernels(uncut_link.output)[name]["lds"] for name, figures in kernels(cold_link.output).items()
    )

    edited = "// moved\n" + MAIN.replace("outside(*p)", "outside(*p + 1)")
    warm, warm_link = build(edited, *flags)
    assert (warm.misses, warm_link.misses) == (1, 1)
    shutil.rmtree("cache")
    fresh, fresh_link = build(edited, *flags)
    assert (warm.bytes, warm_link.bytes) == (fresh.bytes, fresh_link.bytes)
    shutil.rmtree("cache")

build(MAIN, "-g")
warm, linked = build(MAIN.replace("outside(*p)", "outside(*p + 1)"), "-g")
assert (warm.misses, linked.misses) == (1, 1)
checksums = set(re.findall(r'checksum: "(\w+)"', run("llvm-dis", warm.output, "-o", "-")))
assert checksums == {hashlib.md5(Path("source.hip").read_bytes()).hexdigest()}
run("llvm-dwarfdump", "--verify", linked.output)

# A hit brings nothing along from the source that stored it: no name of a type, a scope or a kind of metadata.
FILL = "template <int N> struct Tile { int cells[N]; }; KERNEL fill(Tile<9> *p, int i) { p[i].cells[i] = 1; }"
REMOVED = """template <int N> struct Tile; struct Other { float a[5]; };
KERNEL removed(Other *p, int i) {
  __scoped_atomic_fetch_add(p[i].a, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WVFRNT); asm volatile("s_nop 0");
}"""
for flags in [], ["-foffload-lto"]:
    hip(REMOVED + FILL, *RDC, *flags)
    warm = hip(FILL, *RDC, *flags)
    assert warm.misses == 0 and warm.bytes == hip(FILL, *RDC, *flags, cache="empty").bytes
