import struct
from itertools import product
from pathlib import Path

from emulator import Device, faults
from llvm_tools import MAJOR
from machine import Build, write

SOURCE = Path(__file__).with_suffix(".hip")
PRELOAD = ("-mllvm", "-amdgpu-kernarg-preload-count=3")


def check_places(gpu, groups, threads, dimensions):
    cells = product(*map(range, groups[::-1] + threads[::-1]))
    wanted = [gz << 28 | gy << 24 | gx << 20 | z << 16 | y << 8 | x for gz, gy, gx, z, y, x in cells]
    ids, shape = gpu.array(len(wanted)), gpu.array(4)
    gpu.launch("places", ids, shape, groups=groups, threads=threads, dynamic_lds=24)
    assert ids.read() == wanted
    assert shape.read() == [groups[0] * threads[0], groups[1] * threads[1], dimensions, 24]


for build in (Build(), Build(version=6, level=0), Build("gfx942"), Build("gfx942", version=6, flags=PRELOAD)):
    gpu = build.load(SOURCE)
    assert build.load(SOURCE.with_name("constructors.ll")).variable("digits").read() == [123]
    check_places(gpu, (3, 1, 1), (70, 1, 1), 1)
    check_places(gpu, (2, 3, 1), (24, 6, 1), 2)
    check_places(gpu, (1, 2, 2), (5, 7, 3), 3)

    gpu.launch("arguments", out := gpu.array(5, "q"), struct.pack("b", -3), 6.5, struct.pack("hq", -300, 1 << 40))
    assert out.read() == [-3, 6, -300, 1 << 40, None]

    gpu.launch("spread", out := gpu.array(2048), groups=2, threads=1024, dynamic_lds=4096)
    assert out.read() == [1000 * group + 1023 - thread for group in (0, 1) for thread in range(1024)]
    with faults("lds-bounds", "wave 15"):
        gpu.launch("spread", out, threads=1024, dynamic_lds=4095)

    gpu.launch("deep", out := gpu.array(66), 30, threads=66, stack=8192)
    assert out.read() == [465, 435] * 33
    with faults("stack-bounds", "descend"):
        gpu.launch("deep", out, 30, threads=66)
    # On gfx90a, LLVM takes the wave's stack pointer for a lane's, and so puts the array 64 times too far up.
    if build.gpu == "gfx942" and MAJOR >= 22:
        gpu.launch("sized", out, 200, threads=66)
        assert out.read() == [199 * thread for thread in range(66)]
        with faults("stack-bounds"):
            gpu.launch("sized", out, 300, threads=66)

    for get in (0, 20, 31):
        gpu.launch("indexed", out := gpu.array(64), 20, get, threads=64)
        assert out.read() == [-1 if get == 20 else get * thread for thread in range(64)]

for words, kernel, arguments, options in [
    ("no kernel is named", "absent", [], {}),
    ("takes arguments of [8, 4] bytes", "deep", [out], {}),
    ("more than the kernel's 64", "indexed", [out, 0, 0], {"threads": 65}),
    ("is empty", "spread", [out], {"groups": 0}),
    ("bytes of LDS", "spread", [out], {"dynamic_lds": 65536}),
    ("unknown field", "spread", [out], {"lds": 4}),
]:
    with faults("refused", words):
        gpu.launch(kernel, *arguments, **options)

EMPTY = write('target triple = "amdgcn-amd-amdhsa"\ndefine amdgpu_kernel void @empty() { ret void }', ".ll")
for words, path in [
    ("only gfx90a and gfx942", Build("gfx1100").code_object(EMPTY)),
    ("versions 5 and 6", Build(version=4).code_object(EMPTY)),
    ("not a linked", Build().objects(EMPTY)[0]),
    ("ELF", EMPTY),
]:
    with faults("refused", words):
        Device(path)
