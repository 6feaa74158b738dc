import json
from pathlib import Path

from command import build, command, kernel, outdate, reports, rows
from llvm_tools import run
from oracle import expect


def assemble(path, gpu, vgprs, noted_vgprs, sgprs=8, lds=0, directive="", fields=""):
    source = f"""
.text
.globl k
.type k,@function
k: s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr {sgprs}
.amdhsa_group_segment_fixed_size {lds}
{directive}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--{gpu}
amdhsa.kernels:
  - {{ .name: k, .symbol: k.kd, .vgpr_count: {noted_vgprs}, .sgpr_count: 14, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .kernarg_segment_size: 0, .kernarg_segment_align: 8, {fields}
      .wavefront_size: {32 if gpu.startswith("gfx1") else 64}, .max_flat_workgroup_size: 256 }}
.end_amdgpu_metadata
"""
    Path(path).parent.mkdir(exist_ok=True)
    run("llvm-mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-filetype=obj", "-o", path, stdin=source)
    return path


def figures(path):
    (row,) = rows(path)
    return [int(row[key]) for key in ("vgprs", "agprs", "lds_bytes", "waves")] + [row["limiters"]]


AGPRS = ".amdhsa_accum_offset 200"
COMPILED = ".agpr_count: 0, .vgpr_spill_count: 0, .uses_dynamic_stack: false,"
expect(figures(assemble("tile.o", "gfx942", 448, 200, directive=AGPRS)), [448, 248, 0, 1, "vgprs"])
assert "its metadata says 200 VGPRs, 0 AGPRs\n" in command("report", "tile.o")
command("check", "tile.o", "--max-vgprs=256", status=1, says="uses 448 VGPRs")
expect(figures(assemble("k.o", "gfx942", 448, 200, directive=AGPRS, fields=COMPILED)), [448, 248, 0, 1, "vgprs"])
# LLVM pads to 264 too, but its metadata is whole.
expect(figures(assemble("k.o", "gfx90a", 264, 200, directive=AGPRS)), [264, 64, 0, 1, "vgprs"])
expect(figures(assemble("k.o", "gfx1100", 200, 20)), [200, 0, 0, 7, "vgprs"])
expect(figures(assemble("k.o", "gfx908", 24, 256)), [24, 0, 0, 10, "hardware"])
expect(figures(assemble("k.o", "gfx908", 23, 22, sgprs=96)), [22, 0, 0, 6, "sgprs"])
expect(figures(assemble("lds.o", "gfx908", 24, 24, lds=32768)), [24, 0, 32768, 2, "lds"])

for gpu in ("gfx700", "gfx906", "gfx908", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"):
    padded = [kernel(f"k{n}", threads=64, attributes=f'"amdgpu-waves-per-eu"="1,{n}"') for n in range(1, 17)]
    expect([k["name"] for k in reports(build("padded.o", *padded, gpu=gpu))[0]["kernels"] if "noted" in k], [], gpu)


def as_noted(padded_vgprs, waves):
    def edit(kernel):
        kernel["declared"] = kernel.pop("noted")
        kernel["occupancy"].update(padded_vgprs=padded_vgprs, waves=waves)

    return edit


# Earlier baselines have the metadata's figures, and the waves that the descriptor's VGPRs allow.
assemble("half.o", "gfx942", 256, 200, directive=AGPRS)
for name, edit in ("tile", as_noted(448, 1)), ("half", as_noted(None, 2)), ("lds", as_noted(None, 10)):
    command("report", f"{name}.o", "--json", f"{name}.json")
    outdate(f"{name}.json", edit)
    assert "No kernel has changed" in command("check", f"{name}.o", "--baseline", f"{name}.json"), name
command("check", "tile.o", "--baseline", "half.json", status=1, says="from 2 to 1 wave")
command("report", assemble("k.o", "gfx908", 24, 24), "--json", "today.json")
command("check", "lds.o", "--baseline", "today.json", status=1, says="from 10 to 2 waves")


def triton(folder, encoding="utf-8", **fields):
    assemble(f"{folder}/k.hsaco", "gfx908", 24, 24)
    text = json.dumps({"hash": "0", "num_warps": 4, "warp_size": 64, "shared": 16384, "name": "k"} | fields)
    Path(folder, "k.json").write_text(text, encoding=encoding)
    return folder


def occupancy(*words, **options):
    (found,) = reports(*words, **options)[0]["kernels"]
    return found["occupancy"]["waves"], found["bounds"]["occupancy"], found["bounds"]["lds"]


expect(occupancy("k.o"), (10, "at_most", "at_least"))
assert ">=0" in command("report", "k.o") and rows("k.o")[0]["dynamic_lds_bytes"] == ""
command("check", "k.o", "--max-lds=0", says="meets max-lds only without what a launch may add")
command("check", "k.o", "--max-bank-ways=1", says="does not tell whether it has dynamic LDS")
for encoding in ("utf-16", "utf-8-sig", "utf-8"):
    expect(occupancy(triton("small", encoding)), (4, "exact", "at_least"))
expect(occupancy(triton("none", shared=0) + "/k.hsaco"), (10, "exact", "exact"))
command("check", triton("large", shared=49152), "--max-lds=32768", status=1, says="49152 from its launch")
Path("s.toml").write_text('[[kernel]]\nmatch = "k"\ndynamic-lds = 32768\n')
expect(occupancy("small", "--config=s.toml"), (2, "exact", "at_least"))

# Its LDS is a part of the code, so more of it is a regression.
command("report", "small", "--json", "list.json", "--write-baseline", "short.json")
for baseline in ("small", "list.json", "short.json"):
    command("check", "small", "--baseline", baseline)
    command("check", "large", "--baseline", baseline, status=1, says="from 4 to 1 wave")
    assert "LDS 16384 -> 49152" in command("diff", baseline, "large")
command("check", "large", "--baseline", "today.json")

# Without its file, or with another kernel's, the best case must not pass for a gain.
Path(triton("lost"), "k.json").unlink()
Path("launch.toml").write_text('[[kernel]]\nmatch = "k"\nblock = 256\ndynamic-lds = 16384\n')
for baseline in ("small", "none", "list.json", "short.json"):
    for given in ["lost"], ["lost", "--config=s.toml"], [triton("other", name="other")]:
        command("check", *given, "--baseline", baseline, status=1, says="keep that file beside")
    command("check", "lost", "--config=launch.toml", "--baseline", baseline)
assert "known launch yes -> no" in command("diff", "small", "lost")

expect(occupancy(triton("other", name="other"), says="names no kernel"), (10, "at_most", "at_least"))
for fields in ({"shared": -1}, {"shared": None}, {"num_warps": 17}, {"num_warps": 2**31}):
    command("report", triton("bad", **fields), status=2, says=["'bad/k.json'", "damaged"])
Path("bad/k.json").write_text(Path("small/k.json").read_text()[:-5])
command("report", "bad", status=2, says="damaged")
command("report", "small/k.hsaco", "--json", "small/k.json", status=2, says="would be overwritten")
