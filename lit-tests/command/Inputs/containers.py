import os
import resource
import struct
from pathlib import Path

from command import HIP, build, command, hip, kernel, reports
from llvm_tools import run
from oracle import expect


def found(*paths, **options):
    return sorted(k["name"] for report in reports(*paths, **options) for k in report["kernels"])


def packed(value):
    """As MessagePack."""
    if isinstance(value, int):
        return struct.pack(">BQ", 0xCF, value)
    if isinstance(value, str):
        return struct.pack(">BH", 0xDA, len(value)) + value.encode()
    items = value if isinstance(value, list) else [item for pair in value.items() for item in pair]
    return struct.pack(">BH", 0xDC if items is value else 0xDE, len(value)) + b"".join(map(packed, items))


def archive(gpu, **kernels):
    body, table = b"", {"toc": {}, "compression_scheme": "none", "blobs": []}
    for ordinal, (library, text) in enumerate(kernels.items()):
        code = Path(build("code.o", text, gpu=gpu)).read_bytes()
        table["toc"][f"lib/{library}.so#0"] = {gpu: {"type": "hsaco", "ordinal": ordinal}}
        table["blobs"].append({"offset": 16 + len(body), "size": len(code)})
        body += code
    path = Path(f"rocm/.kpack/all_{gpu}.kpack")
    path.write_bytes(b"KPAK" + struct.pack("<IQ", 1, 16 + len(body)) + body + packed(table))
    return path


def library(path, name=None):
    source = '.section .hip_fatbin,"a",@nobits\n.zero 4096\n.text\nret\n'
    if name:
        reference = {"kernel_name": f"lib/{name}.so", "kpack_search_paths": ["../.kpack/all_@GFXARCH@.kpack"]}
        Path("reference").write_bytes(packed(reference))
        source += '.section .rocm_kpack_ref,"a"\n.incbin "reference"\n'
    run("llvm-mc", "-triple=x86_64-linux-gnu", "-filetype=obj", "-o", "host.o", stdin=source)
    run("ld.lld", "-shared", "host.o", "-o", path)
    return path


os.makedirs("rocm/.kpack"), os.makedirs("rocm/lib")
first = archive("gfx90a", a=kernel("light"), b=kernel("heavy", vgprs=200))
second = archive("gfx1100", a=kernel("light"))
a, b = library("rocm/lib/a.so", "a"), library("rocm/lib/b.so", "b")
os.symlink(b, "link.so")
expect((found(a), found(b), found("link.so")), (["light"] * 2, ["heavy"], ["heavy"]))
for paths in (["rocm"], ["rocm/lib"], [first, second], [a, b, first]):
    expect(found(*paths), ["heavy", "light", "light"], paths)
    command("check", *paths, "--max-vgprs=64", status=1, says="@heavy uses 200 VGPRs")

light = build("light.o", kernel("k"))
moved = library("moved.so", "b")
expect(found(moved, first), ["heavy", "light"])
Path("flash.aks2").write_bytes(b"AKS2" + bytes(16))
rdc = hip("a", "rdc.o", "-fgpu-rdc")
for path, why in [
    (moved, "is in a kpack archive, and none at '../.kpack/all_@GFXARCH@.kpack' has it"),
    (library("rocm/lib/c.so", "c"), "is in a kpack archive"),
    (library("emptied.so"), "contents were taken out"),
    (build("pal.o", "define amdgpu_cs void @k() { ret void }", flags=["-mtriple=amdgcn-amd-amdpal"]), "graphics"),
    ("flash.aks2", "AOTriton"),
    (rdc, "bitcode in 'rdc.o'"),
]:
    command("report", path, status=2, says=why)
    command("report", path, light, says=["warning", why])
    command("check", path, light, "--max-vgprs=64", status=2, says=[why, "--allow-unread"])
    command("check", path, light, "--max-vgprs=64", "--allow-unread", says=["warning", why])
run("ld.lld", "-shared", hip("a", "a.o"), "-o", "linked.so")
command("check", rdc, "linked.so", "--max-vgprs=64", says="warning: there is bitcode")
run("llvm-objcopy", "--only-keep-debug", "linked.so", "linked.debug")
command("check", "linked.debug", light, "--max-vgprs=64", says="holds no GPU code")
second.write_bytes(second.read_bytes()[:-9])
command("report", a, status=2, says=["'rocm/lib/a.so'", "all_gfx1100.kpack", "truncated or damaged"])

for name, flags in ("a", []), ("b", ["--offload-compress"]):
    hip(name, "unused.o")
    target = ["--target=x86_64-pc-windows-msvc", "--offload-arch=gfx1100"]
    run("clang++", *HIP, *target, *flags, "-c", f"src/{name}.hip", "-o", f"{name}.obj")
run("ld.lld", "-flavor", "link", "/dll", "/noentry", "/nodefaultlib", "/force", "a.obj", "b.obj", "/out:ab.dll")
run("llvm-ar", "rc", "ab.lib", "a.obj", "b.obj")
for paths in (["a.obj", "b.obj"], ["ab.dll"], ["ab.lib"]):
    expect(found(*paths), ["_Z1aPi", "_Z1bPi"], paths)

# A zstd frame of 1 GiB of zeros, in blocks that each repeat a byte.
SIZE, BLOCK = 1 << 30, 1 << 17
header = (BLOCK << 3 | 2).to_bytes(4, "little")
blocks = header * (SIZE // BLOCK - 1) + bytes([header[0] | 1]) + header[1:]
for window in (b"\xa0" + struct.pack("<I", SIZE), b"\x00\x50"):
    frame = b"\x28\xb5\x2f\xfd" + window + blocks
    Path("large").write_bytes(b"CCOB" + struct.pack("<HHQQQ", 3, 1, 32 + len(frame), SIZE, 0) + frame)
    command(
        "report",
        "large",
        status=2,
        says="error: cannot use 'large': there is not enough memory",
        env=os.environ | {"RAYON_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (250 << 20, 250 << 20)),
    )
