import re
from pathlib import Path

from advised import advise, line_of
from oracle import expect

SYSTEM = Path("include/hip/fetch.h")
SYSTEM.parent.mkdir(parents=True)
SYSTEM.write_text("INLINED double fetch(volatile double *at) { return *at; }\n")
SOURCE = (
    f'#include "{SYSTEM}"\n'
    + """
#define EACH(n) _Pragma("unroll") for (int i = 0; i < n; ++i)
INLINED void hold(volatile double *wide, volatile float *narrow, int rounds) {
  double many[45];
  float few[12];
  EACH(45) many[i] = fetch(wide + THREAD); // many
  EACH(12) few[i] = narrow[THREAD]; // few
  if (rounds > 3)
    asm volatile("s_nop 0");
  EACH(12) narrow[THREAD] = few[i];
  EACH(45) wide[THREAD] = many[i];
}
KERNEL direct(double *wide, float *narrow, int rounds) {
  hold(wide, narrow, rounds); // call
}
APART void callee(double *wide, float *narrow, int rounds) { hold(wide, narrow, rounds); }
KERNEL caller(double *wide, float *narrow, int rounds) { callee(wide, narrow, rounds); }
KERNEL light(float *data) { data[THREAD] = 1; }
"""
)
many, few, call = (line_of(SOURCE, f"// {mark}") for mark in ("many", "few", "call"))

for gpu in "gfx90a", "gfx1100", "gfx906":
    advised = advise(SOURCE, "-gline-tables-only", gpu=gpu)
    for name in "direct", "caller":
        pressure = advised.kernels[name]["pressure"]
        assert 102 <= pressure["vgprs"] <= 110 and pressure["source"]["line"] == few, (gpu, pressure)
        groups = [(one["source"]["line"], one["count"], one["vgprs"]) for one in pressure["live"][:2]]
        expect(groups, [(many, 45, 90), (few, 12, 12)], gpu, name)
    expect(advised.lines("direct", "Live")[0], f"90 VGPRs: 45 values made at k.hip:{many}, inlined at k.hip:{call}")
    assert re.fullmatch(rf"live values take \d+ VGPRs in callee at k.hip:{few}, .*", advised.lines("caller", "Peak")[0])
    expect(advised.lines("light", "Peak"), [])
bare = advise(SOURCE)
assert bare.lines("direct", "Peak")[0].endswith("-gline-tables-only shows where") and not bare.lines("direct", "Live")

STIR = """
KERNEL LIMIT stir(float *io, int n) {
  float v[76];
  _Pragma("unroll") for (int i = 0; i < 76; i++) v[i] = io[i * 64 + THREAD];
  for (int r = 0; r < n; r++)
    _Pragma("unroll") for (int i = 0; i < 76; i++) v[i] = v[i] * v[(i + 5) % 76] + 1;
  _Pragma("unroll") for (int i = 0; i < 76; i++) io[i * 64 + THREAD] = v[i];
}
typedef float Tile __attribute__((ext_vector_type(32)));
KERNEL multiply(Tile *io, float a) { io[THREAD] = __builtin_amdgcn_mfma_f32_32x32x1f32(a, a, io[THREAD], 0, 0, 0); }
"""
crowded = advise(STIR, "-O3", "-DLIMIT=", gpu="gfx908")
(advice,) = crowded.lines("stir", "Spills")
agprs = crowded.kernels["stir"]["declared"]["agprs"]
assert re.match(r"it overflows into \d+ AGPRs, .*__launch_bounds__\(256\).*costs waves", advice), advice
assert agprs - 2 <= crowded.kernels["stir"]["occupancy"]["register_cap"]["overflow_agprs"] <= agprs
assert crowded.kernels["multiply"]["declared"]["agprs"] and not crowded.lines("multiply", "Spills")
lifted = advise(STIR, "-O3", "-DLIMIT=BOUND(256)", gpu="gfx908")
expect((lifted.kernels["stir"]["declared"]["agprs"], lifted.lines("stir", "Spills")), (0, []))

# Some back ends make these arrays vectors, and then put them on the stack to index them.
WALK = """KERNEL walk{0}(int *out, const char *in, int n) {{
  char path[{0}];
  _Pragma("unroll 2") for (int i = 0; i < n; ++i) path[i] = in[i + THREAD];
  out[THREAD] = path[out[THREAD]];
}}
"""
for name, kernel in advise("".join(WALK.format(size) for size in (12, 20, 28, 32)), "-O3", "-g").kernels.items():
    objects = {(one["name"], one["reason"]) for one in kernel.get("scratch", [])}
    expect(objects, {("path", "run_time_index")} if kernel["declared"]["stack_bytes"] else set(), name)
