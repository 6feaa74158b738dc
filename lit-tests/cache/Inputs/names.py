import re
from pathlib import Path

from cached import hip, link
from emulator import Device
from linked import kernels, symbols
from llvm_tools import BINDIR, run

RDC = ["-fgpu-rdc", "-emit-llvm", "-c"]
FORALL = """
template <class F> DEVICE __attribute__((noinline)) int call(F &f) { return f(1); }
template <class F> __attribute__((global)) void forall(F f) { static SHARED volatile int tile[8]; tile[call(f)] = 1; }
template <class F> void *kernel(F) { return (void *)forall<F>; }
void keep(void *);
void step(int *a, int *b) { FIRST LOOPS }
"""


def loop(number):
    return f"keep(kernel([=] DEVICE(int i) {{ return a[i] = b[i] * {number}; }}));\n"


def loops(first):
    return FORALL.replace("FIRST", first).replace("LOOPS", "".join(map(loop, range(3, 6))))


def names(done):
    return sorted(run("llvm-nm", "--just-symbol-name", done.output).split())


def types(done):
    return set(re.findall(r'!"([^"]*_ZTS[^"]*)"', run("llvm-dis", done.output, "-o", "-")))


# A new lambda renumbers the later ones, with their kernels, their callees, their LDS and their types.
for flags in [], ["-O0"], ["-ffunction-sections", "-c"], RDC, [*RDC, "-foffload-lto"]:
    hip(loops(""), *flags, cache=f"warm{flags}")
    warm, cold, uncut = [hip(loops(loop(9)), *flags, cache=cache) for cache in (f"warm{flags}", f"empty{flags}", None)]
    assert warm.misses <= 1 + ("-c" in flags) and len(warm.reasons) == 1, warm.errors
    assert warm.bytes == cold.bytes and names(warm) == names(uncut), (flags, names(warm), names(uncut))
    if "-emit-llvm" in flags:
        assert types(warm) == types(uncut) and types(warm)
    else:
        assert kernels(warm.output) == kernels(uncut.output)

# With -fgpu-rdc, the command line is in the names of static kernels and variables.
STATIC = """static DEVICE int total; void *keep[] = {&total};
template <int N> static __attribute__((global)) void scale(int *p) { total += *p *= N; }
void *all[] = {(void *)scale<2>, (void *)scale<3>, (void *)scale<4>};"""
for identity in "one", "two":
    compiled = hip(STATIC, *RDC, f"-cuid={identity}")
    linked, uncut = (
        link([compiled.output]),
        link([hip(STATIC, *RDC, f"-cuid={identity}", cache=None).output], cache=None),
    )
    assert symbols(linked.output, "defined") == symbols(uncut.output, "defined")
assert not compiled.reasons and not linked.reasons, (compiled.errors, linked.errors)

# Kernels that differ only in names are compiled once, and each has its own variable.
TWINS = """template <class T> struct Count { static DEVICE int value; }; template <class T> DEVICE int Count<T>::value;
struct A; struct B; struct C;
KERNEL a(int *p) { *p = ++Count<A>::value; }
KERNEL b(int *p) { *p = ++Count<B>::value; }
KERNEL c(int *p) { *p = ++Count<C>::value; }"""
done = hip(TWINS, cache="twins")
assert done.counts == (2, 2), done.errors
device, seen = Device(done.output), []
cell = device.array([0])
for name in "aabca":
    device.launch(name, cell)
    seen += cell.read()
assert seen == [1, 2, 1, 1, 3]

# A diagnostic names the kernel that it is about, whichever was compiled.
if not Path(BINDIR, "stand-in").exists():
    LARGE = "".join(
        f"KERNEL {name}(int *p) {{ volatile int frame[99]; frame[*p] = 1; }}\n" for name in ("left", "right")
    )
    done = hip(LARGE, "-Wframe-larger-than=64", "-O0")
    assert re.findall(r"exceeds limit \(64\) in '(\w+)'", done.errors) == ["left", "right"] and len(done.reasons) == 1

    UNMET = 'KERNEL __attribute__((amdgpu_waves_per_eu(8))) NAME() { asm volatile("" ::: "v100"); }'
    done = hip(UNMET.replace("NAME", "left") + UNMET.replace("NAME", "right"), "-Werror", "-Wno-error=pass-failed")
    uncut = hip(UNMET.replace("NAME", "left") + UNMET.replace("NAME", "right"), cache=None)
    assert re.findall("warning: .*", done.errors) == re.findall("warning: .*", uncut.errors) and len(done.reasons) == 1
    assert "'right'" in done.errors

# A name that a flag has stays what it is, and so does data that looks like a placeholder.
PAIR = "".join(f"KERNEL {name}(int *p) {{ *p = *p + 1 - 1; }}\n" for name in ("left", "right"))
assert len(hip(PAIR, "-mllvm=-force-attribute=left:optnone", "-mllvm=-force-attribute=left:noinline").reasons) == 2
LOOKALIKE = 'KERNEL k(const char **p) { *p = "amdgpu.rs.name.0000000"; }'
assert hip(LOOKALIKE).bytes == hip(LOOKALIKE, cache=None).bytes

# A report has the real names, and the same code.
Path("reports").mkdir()
reported = hip(loops(""), PASSES="amdgpu-resource-usage<json=reports/>")
assert reported.bytes == hip(loops("")).bytes and "amdgpu.rs" not in next(Path("reports").iterdir()).read_text()
