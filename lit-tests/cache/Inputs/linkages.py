from cached import HEADER, compile, link
from emulator import Device

GLOBAL = "addrspace(1)"


def function(start, name, value, attributes=""):
    return f"define {start} protected i32 @{name}() {attributes} {{\n  ret i32 {value}\n}}\n"


def kernels(value, address):
    """The last also uses the address, so its unit needs the symbol itself and not only a copy."""
    text = ""
    for name in "first", "second", "last":
        keeps = f"store volatile {address}, ptr {GLOBAL} %p\n" * (name == "last")
        text += f"define protected amdgpu_kernel void @{name}(ptr {GLOBAL} %p) {{\n{keeps}%v = {value}\n"
        text += f"store volatile i32 %v, ptr {GLOBAL} %p\nret void\n}}\n"
    return text


CALLS, LOADS = kernels("call i32 @x()", "ptr @x"), kernels(f"load i32, ptr {GLOBAL} @x", f"ptr {GLOBAL} @x")
STRONG_FUNCTION, STRONG_VARIABLE = function("", "x", 2), f"@x = protected {GLOBAL} global i32 2\n"

# Each is a source, what is linked to it, and what all its kernels must store.
CASES = [(function(linkage, "x", 1) + CALLS, STRONG_FUNCTION, 2) for linkage in ("weak", "linkonce")]
CASES += [(function("weak", "x", 1) + CALLS, "", 1)]
CASES += [(function("available_externally", "x", 1, "noinline optnone") + CALLS, STRONG_FUNCTION, 2)]
for linkage in "", "internal":
    target = function("", "y", 1).replace(" protected", linkage or "protected")
    CASES += [(target + "@x = weak protected alias i32 (), ptr @y\n" + CALLS, STRONG_FUNCTION, 2)]
for start in "weak", "linkonce", "common":
    CASES += [(f"@x = {start} protected {GLOBAL} global i32 0\n" + LOADS, STRONG_VARIABLE, 2)]
CASES += [
    (f"@x = weak protected {GLOBAL} constant i32 1\n" + LOADS, STRONG_VARIABLE, 2),
    (
        f"@y = internal {GLOBAL} constant i32 1\n@x = weak protected alias i32, ptr {GLOBAL} @y\n" + LOADS,
        STRONG_VARIABLE,
        2,
    ),
    # The link makes two variables one.
    (
        f"@x = weak protected {GLOBAL} global i32 0\n@y = weak protected {GLOBAL} global i32 0\n"
        + kernels("zext i1 %same to i32", f"ptr {GLOBAL} @x").replace(
            "%v =", f"%same = icmp eq ptr {GLOBAL} @x, @y\n%v ="
        ),
        STRONG_VARIABLE + f"@y = protected alias i32, ptr {GLOBAL} @x\n",
        None,
    ),
]


def stored(sources, flags, cache):
    compiles = [compile(HEADER + source, *flags, cache=cache) for source in sources]
    assert not cache or compiles[0].counts
    device = Device(link([done.output for done in compiles], "--no-undefined", cache=cache).output)
    cell = device.array([0, 0])
    return [(device.launch(name, cell, stack=1024), cell.read()[0])[1] for name in ("first", "second", "last")]


for source, other, expected in CASES:
    for flags in [], ["-flto"]:
        wanted = [expected] * 3 if expected else stored([source, other], flags, None)
        assert stored([source, other], flags, "cache") == wanted, (source, flags)
