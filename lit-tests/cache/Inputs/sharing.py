import re

from cached import compile, entries, hip
from emulator import Device
from linked import kernels
from llvm_tools import run

NOINLINE = "static DEVICE __attribute__((noinline))"
RDC = ["-fgpu-rdc", "-emit-llvm", "-c"]


def results(done, names):
    device = Device(done.output)
    for name in names:
        cell = device.array([7], "I")
        device.launch(name, cell, stack=4096)
        yield cell.read()


def rounds(count, seed=3):
    return "".join(f"x = (x ^ x >> 7) * {seed + 2 * number};" for number in range(count))


def callers(count, own=0):
    line = "KERNEL k{0}(unsigned *p) {{ unsigned x = *p + {0}; {1} *p = helper(x); }}\n"
    return "".join(line.format(number, rounds(own)) for number in range(count))


# Kernels that are small beside their helper are packed, and an edit or a new kernel leaves the other packs alone.
HELPER = f"{NOINLINE} unsigned helper(unsigned x) {{ {rounds(40)} return x; }}\n"
ALONE = "KERNEL alone(int *p) { *p = 1; }\n"
cold = hip(HELPER + callers(90) + ALONE, "-O1")
assert 3 < cold.misses < 15 and "they are small beside 'helper(unsigned int)'" in cold.errors, cold.errors
assert hip(HELPER + callers(90) + ALONE.replace("1", "2"), "-O1").reasons.keys() == {"alone"}
assert hip(HELPER + callers(90).replace("+ 17;", "+ 170;") + ALONE, "-O1").misses == 1
assert hip(HELPER + callers(91) + ALONE, "-O1").misses <= 2
some = ["k0", "k17", "k89"]
assert list(results(cold, some)) == list(results(hip(HELPER + callers(90), "-O1", cache=None), some))
# A wrapper or a loop does not hide how large a helper is.
LARGE = f"static DEVICE unsigned large(unsigned x) {{ {rounds(250)} return x; }}"
WRAPPED = LARGE + "static DEVICE __attribute__((always_inline)) unsigned helper(unsigned x) { return large(x); }"
ROLLED = f'{NOINLINE} unsigned helper(unsigned x) {{ _Pragma("unroll") for (int i = 0; i < 60; i++) {{ {rounds(2)} }} return x; }}'
for helper in WRAPPED, ROLLED:
    assert sum(hip(helper + callers(12)).counts) == 2
assert "large" in run("llvm-nm", hip(WRAPPED + callers(2)).output)
# Many kernels that share nothing are packed too, but a few are not.
TINY = "KERNEL k{0}(int *p) {{ *p = {0}; }}\n"
assert hip("".join(map(TINY.format, range(200)))).misses < 30
assert sum(hip("".join(map(TINY.format, range(30)))).counts) == 31

# Copies that come out the same are in the object once, with their callees and their constants.
NESTED = f"""static DEVICE const unsigned table[] = {{11, 0x7ab1e, 13}};
{NOINLINE} unsigned inner(unsigned x) {{ return table[x % 3] + "some text"[x % 8]; }}
{NOINLINE} unsigned helper(unsigned x) {{ return inner(x) * inner(x + 1); }}
{callers(5)}"""
cached, uncut = [hip(NESTED, cache=cache) for cache in ("cache", None)]
assert len(cached.reasons) == 5
assert re.findall(r"inner|helper", run("llvm-nm", cached.output)) == ["inner", "helper"]
assert cached.bytes.count((0x7AB1E).to_bytes(4, "little")) == cached.bytes.count(b"some text") == 1
assert list(results(cached, ["k0", "k4"])) == list(results(uncut, ["k0", "k4"]))
# A linker can still drop each copy that has a section of its own.
UNUSED = f"""DEVICE int missing(); {NOINLINE} int bad() {{ return missing(); }} DEVICE int unused() {{ return bad(); }}
{NOINLINE} int good(int x) {{ return x * x; }} KERNEL k(int *p) {{ *p = good(*p); }}"""
bitcode = hip(UNUSED, *RDC, cache=None).output
sectioned = compile(run("llvm-dis", bitcode, "-o", "-"), "-ffunction-sections").output
run("ld.lld", "-shared", "--no-undefined", "--gc-sections", sectioned, "-o", "collected.co")
# Functions whose addresses are compared are not folded.
ALIKE = "".join(f"namespace n{n} {{ {NOINLINE} int f(int x) {{ return x; }} }}" for n in range(2))
ALIKE += "KERNEL k(int *p) { int (*volatile a)(int) = n0::f, (*volatile b)(int) = n1::f; *p = a == b; }"
assert list(results(hip(ALIKE), ["k"])) == [[0]]

# In bitcode, a table is in the entry of its home alone.
TABLE = f"static DEVICE const unsigned table[] = {{{', '.join(map(str, range(10**6, 10**6 + 9000)))}}};\n"
TABLE += "".join(f"KERNEL k{n}(unsigned *p) {{ *p = table[*p] + table[{n}]; }}\n" for n in range(8))
for flags in RDC, [*RDC, "-foffload-lto"]:
    done = hip(TABLE, *flags, cache=f"table{len(flags)}")
    assert sum(entry.stat().st_size > 20_000 for entry in entries(f"table{len(flags)}")) == 1
    text = run("llvm-dis", done.output, "-o", "-")
    assert len(re.findall(r"^@_ZL5table = internal", text, re.M)) == 1 and ", 1000007\n" in text

# A function may take no more registers than in an uncut build, where a larger block calls it too.
HUNGRY = f"""{NOINLINE} void hungry(volatile float *p) {{
  float v[170]; _Pragma("unroll") for (int i = 0; i < 170; i++) v[i] = p[i];
  _Pragma("unroll") for (int i = 0; i < 170; i++) p[i] = v[i];
}}
KERNEL __attribute__((amdgpu_flat_work_group_size(1, 64))) small(float *p) {{ hungry(p); }}
KERNEL large(float *p) {{ hungry(p); }}"""
for source in HUNGRY, HUNGRY.replace("KERNEL", "KERNEL __attribute__((amdgpu_waves_per_eu(8)))"):
    cached, uncut = [kernels(hip(source, cache=cache).output) for cache in ("cache", None)]
    assert cached == uncut, (cached, uncut)

# An address that nothing uses, or that is only called or handed out, ties no kernels.
PICK = (
    "static DEVICE inline int dot(int x) { return x * x; } typedef int (*Dot)(int); struct Traits { Dot f; int n; };\n"
)
for number, use in enumerate(
    [
        "constexpr Dot f = dot; *p = f(*p)",
        "Dot f = dot, g = f; *p = g(*p)",
        "constexpr Traits t = {dot, 4}; *p = dot(*p) + t.n",
        "constexpr Dot all[] = {dot, dot, dot, dot, dot}; *p = dot(*p)",
        "*(Dot *)(p + 2) = dot; *p = dot(*p)",
    ]
):
    source = PICK + "".join(f"KERNEL k{n}(int *p) {{ {use} + {n}; }}\n" for n in range(3))
    for flags in [], ["-g"], RDC:
        assert sum(hip(source, *flags).counts) == 4, (use, flags)
    assert number == 4 or list(results(hip(source), ["k1"])) == [[54 if number == 2 else 50]]

# A store that the optimizer removes keeps nothing alive.
DEAD = f"""DEVICE int missing(int); {NOINLINE} int inner(int x) {{ return missing(x); }} static DEVICE bool on() {{ return false; }}
inline DEVICE int f(int x) {{ return inner(x); }} static DEVICE int (*unread)(int);
KERNEL a(int (**p)(int)) {{ if (on()) *p = f; }} KERNEL b() {{ unread = f; }}"""
assert "inner" not in run("llvm-nm", hip(DEAD).output)

# Callers elsewhere do not matter to a function that is inlined anyway, so another source hits.
SHARED = """template <int N> inline __attribute__((always_inline)) DEVICE int stir(int x) { while (x > N) x /= 3; return x; }
inline DEVICE int small(int x) { return x + 1; }
template <class V> __attribute__((global)) void step(V *p) { *p += stir<3>(small(*p)); }
template __attribute__((global)) void step(float *);"""
hip(SHARED)
assert hip(SHARED + "template __attribute__((global)) void step(double *);").reasons.keys() == {
    "void step<double>(double*)"
}
