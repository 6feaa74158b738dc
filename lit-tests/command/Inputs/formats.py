import os
import shutil
import subprocess
from pathlib import Path

from command import build, command, hip, kernel, reports, rows
from llvm_tools import run
from oracle import declared_in, expect

PLAIN = ["--offload-device-only", "--no-gpu-bundle-output"]
OLD, NEW = "--no-offload-new-driver", "--offload-new-driver"


def declared(path, **options):
    return [{k["name"]: k["declared"] for k in report["kernels"]} for report in reports(path, **options)]


a, b = (declared_in(hip(name, f"{name}.co", *PLAIN)) for name in "ab")
expect(declared("a.co"), [a])
expect(declared(hip("a", "bundle", "--offload-device-only", OLD)), [a])
expect(declared(hip("a", "a.o", OLD)), [a])
expect(declared(hip("b", "b.o", OLD, "--offload-compress")), [b])
assert b"CCOB" in Path("b.o").read_bytes()
expect(declared(hip("a", "new.o", NEW)), [a])
expect([row["processor"] for row in rows(hip("a", "two.o", OLD, "--offload-arch=gfx1100"))].count("gfx1100"), 1)

image = "--image=file=a.co,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip"
run("clang-offload-packager", image, "-o", "packaged")
run("clang", "-c", "-xc", "/dev/null", "-o", "host.o")
run("llvm-objcopy", "--add-section=.llvm.offloading=packaged", "host.o", "omp.o")
expect(declared("omp.o"), [a])

run("ld.lld", "-shared", "a.o", "b.o", "-o", "libab.so.1")
run("ld.lld", "--unresolved-symbols=ignore-all", "-e0", "-s", "a.o", "b.o", "-o", "program")
run("llvm-ar", "rc", "ab.a", "a.o", "host.o", "b.o")
run("llvm-ar", "rc", "--thin", "thin.a", "a.o", "b.o")
for path in ["libab.so.1", "program", "ab.a", Path("thin.a").resolve()]:
    expect(declared(path), [a, b], path)
expect([report["module"] for report in reports("ab.a")], ["ab.a(a.o)", "ab.a(b.o)"])
with subprocess.Popen(["cat", "ab.a"], stdout=subprocess.PIPE) as pipe:
    expect(declared("/dev/stdin", stdin=pipe.stdout), [a, b])

for version in (4, 5, 6):
    flag = f'!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !"amdhsa_code_object_version", i32 {version}00}}'
    (report,) = reports(build("version.o", kernel("k"), flag))
    expect((report["code_object_version"], report["kernels"][0]["processor"]), (version, "gfx90a"))

# No supported LLVM writes version 3, which has its target in the header alone.
for gpu in ["gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90c", "gfx1030", "gfx1036", "gfx1102"]:
    old = bytearray(Path(build("old.o", kernel("k"), gpu=gpu)).read_bytes().replace(b"amdhsa.target", b"amdhsa.absent"))
    old[8] = 1
    Path("old.o").write_bytes(old)
    (report,) = reports("old.o")
    expect((report["code_object_version"], report["kernels"][0]["processor"]), (3, gpu))

for flag, lines in [("-g", ["3"]), ("-gdwarf-4", ["3"]), ("-gline-tables-only", ["3", "4"])]:
    hip("a", "lines.co", *PLAIN, flag)
    run("llc", "-filetype=obj", hip("a", "lines.bc", *PLAIN, flag, "-emit-llvm"), "-o", "unlinked.o")
    run("llvm-objcopy", "--compress-debug-sections=zlib", "unlinked.o", "squeezed.o")
    found = [(row["file"], row["line"] in lines) for row in rows("lines.co", "unlinked.o", "squeezed.o")]
    expect(found, [("src/a.hip", True)] * 3, flag)
expect(reports("a.co")[0]["kernels"][0]["source"], None)

for path in [hip("a", "rdc.o", "-fgpu-rdc", OLD), hip("a", "rdc-new.o", "-fgpu-rdc", NEW), "lines.bc"]:
    command("report", path, status=2, says=[f"bitcode in '{path}'", "no figures yet"])
command("report", "host.o", status=2, says="no GPU code in 'host.o'")
command("report", "host.o", "a.o", says="'host.o' holds no GPU code")

os.makedirs("tree/.hidden")
for name, place in [
    ("a.co", ".hidden/.data.txt"),
    ("libab.so.1", "libab.so.1"),
    ("host.o", "host.o"),
    ("rdc.o", "rdc.o"),
]:
    shutil.copy(name, f"tree/{place}")
for link, target in [("libab.so", "libab.so.1"), ("up", ".."), ("nowhere", "absent"), ("loop", "loop")]:
    os.symlink(target, f"tree/{link}")
for name, text in [("empty", ""), ("other.json", '{"version": 1, "kernels": ["k"]}'), ("notes.hsaco", "{ text")]:
    Path("tree", name).write_text(text)
os.mkfifo("tree/fifo")
command("report", "b.co", "--json", "tree/stored")
found = [report["module"] for report in reports("tree", says="bitcode in 'tree/rdc.o'")]
expect(found, ["tree/.hidden/.data.txt", "tree/libab.so.1", "tree/libab.so.1", "b.co"])
