import hashlib
from pathlib import Path

from launched import HEADER, counts, launched, take, with_flags
from llvm_tools import BINDIR

HOST = "int twice(int x) { return 2 * x; }\n"
HIT, MISS, NOT_CACHED = (1, 0), (0, 1), (0, 0)


def build(kernel, host, *flags, expected, status=0, **variables):
    """The kernel is on one line, above the host's code. Returns the messages."""
    Path("k.hip").write_text(f"{HEADER}__global__ void k(int *p) {{\n{kernel}\n}}\n{host}")
    arguments = ["-c", "-O2", "-cuid=test", "k.hip", *flags]
    done, output = launched(*arguments, may_fail=True, **variables), take("k.o")
    found = counts()
    assert (done.status, found["host_hits"], found["host_misses"]) == (status, *expected), (flags, done, found)
    assert expected != NOT_CACHED or found["fallbacks"], found
    usual = with_flags(*arguments, may_fail=True, **variables)
    assert output == take("k.o"), flags
    assert done == usual or "-Rpass=amdgpu-rs-cache" in flags, (done, usual)
    counts()
    return done.errors


build("*p = 1;", HOST, expected=MISS)
build("*p = 22;\n", HOST, "-DUNUSED", "-Wall", "-Iinclude", "-MD", "--offload-arch=gfx906", expected=HIT)
assert "the host's object came from the cache" in build("", HOST, "-Rpass=amdgpu-rs-cache", expected=HIT)
build("*p = 1;", HOST.replace("2", "3"), expected=MISS)
# These act only after the IR.
for flag in "-ffunction-sections", "-fno-addrsig", "-fno-vectorize", "-mllvm=-x86-asm-syntax=intel":
    build("*p = 1;", HOST, flag, expected=MISS)

# DWARF has the checksum of each file.
Path("a.h").write_text("// Empty.\n")
Path("b.h").write_text("inline int b(int x) { return x + 1; } // 1\n")
DEBUG = '#include "b.h"\nint f(int x) { return b(x); }\n'
build("*p = 1;", DEBUG, "-g", expected=MISS)
build("*p = 22;", DEBUG, "-g", expected=HIT)
Path("b.h").write_text("inline int b(int x) { return x + 1; } // 2\n")
build("*p = 1;", DEBUG, "-g", expected=HIT, cache_verify=1)
build("*p = 1;\n", DEBUG, "-g", expected=MISS)
# A program may hold its own source's checksum too.
for kernel in "*p = 1;", "*p = 2;":
    host = "const char *sum() { return SUM; }\n"
    text = f"{HEADER}__global__ void k(int *p) {{\n{kernel}\n}}\n{host}"
    build(kernel, host, "-g", f'-DSUM="{hashlib.md5(text.encode()).hexdigest()}"', expected=MISS)

for number, assembly in enumerate(
    ['.incbin \\"data\\"', '.INCLUDE \\"data\\"', '.irp d,bin\\n.inc\\\\d \\"data\\"\\n.endr']
):
    Path("data").write_text(f".byte {number}\n")
    guarded = f'#if !__HIP_DEVICE_COMPILE__\nasm(".data\\n{assembly}");\n#endif\n'
    build("", guarded if number else f'void f() {{ asm("{assembly}"); }}\n', expected=NOT_CACHED)
build("", HOST, expected=NOT_CACHED, passes="amdgpu-record-launches<toml=launches.toml>")
assert take("launches-k.hip-host.toml") is not None

if not Path(BINDIR, "stand-in").exists():
    for flag, file in [
        ("-fstack-usage", "k.su"),
        ("--coverage", "k.gcno"),
        ("-fsave-optimization-record", "k.opt.yaml"),
    ]:
        for _ in range(2):
            Path("k.hip").write_text(HEADER + HOST)
            launched("-c", "k.hip", "-Xarch_host", flag)
            assert take(file) is not None and counts()["host_hits"] == 0, flag
    for flag in "-fprofile-generate", "-fsanitize=undefined":
        build("", HOST, "-Xarch_host", flag, expected=NOT_CACHED)

    # The back end's warnings come again, at today's lines and under today's flags.
    WARNS = """[[gnu::warning("slow")]] void slow();
void use(char *);
void f() { slow(); asm("nop\\n.warning \\"careful\\""); }
void large() { char buffer[4000]; use(buffer); }
"""
    large = ["-Xarch_host", "-Wframe-larger-than=1000"]
    said = build("*p = 1;", WARNS, *large, expected=MISS)
    assert all(said.count(text) for text in ("'slow()'", "careful", "stack frame size")), said
    assert build("*p = 22;\n\n", WARNS, *large, expected=HIT) != said
    build("*p = 333;", WARNS, *large, expected=HIT, cache_verify=1)
    build("*p = 1;", WARNS, *large, "-Werror", expected=HIT, status=1)
    INLINES = "static int one() { return 1; }\nint f() { return one(); }\n"
    for expected in MISS, HIT:
        assert "inlined into" in build("", INLINES, "-Rpass=inline", expected=expected)

    # Neither an error nor what LLVM prints by itself can be stored.
    for _ in range(2):
        build("", 'void f() { asm("no such instruction"); }\n', expected=MISS, status=1)
        build("", HOST, "-Xarch_host", "-mllvm=-print-after=x86-isel", expected=NOT_CACHED)
        said = build("", HOST, "-Xarch_host", "-mllvm=-print-machine-bfi", expected=MISS)
        assert "block-frequency-info" in said, said
