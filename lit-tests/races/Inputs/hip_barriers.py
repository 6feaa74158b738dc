from findings import Compiled
from machine import write

BARRIERS = {
    "plain": "__syncthreads();",
    "counting": "v += __syncthreads_count(v > 0);",
    "all": "v += __syncthreads_and(v > 0);",
    "any": "v += __syncthreads_or(v > 0);",
    "group": "cooperative_groups::this_thread_block().sync();",
}
FENCES = {"fence": "__threadfence_block();", "shuffle": "v += __shfl_xor(v, 1) + __ballot(v);"}
KERNEL = """extern "C" __global__ void NAME(int *p) {
  __shared__ int s[256];
  int v = p[threadIdx.x];
  s[threadIdx.x] = v;
  BETWEEN
  p[threadIdx.x] = v + s[blockDim.x - 1 - threadIdx.x];
}
"""
HEADERS = "#include <hip/hip_runtime.h>\n#include <hip/hip_cooperative_groups.h>\n"
kernels = (KERNEL.replace("NAME", f"k_{name}").replace("BETWEEN", text) for name, text in (BARRIERS | FENCES).items())
source = write(HEADERS + "".join(kernels), ".hip")
for level in 2, 0:
    compiled = Compiled(source, {"*": [256, 1, 1]}, rocm=True, level=level)
    for name in BARRIERS | FENCES:
        lds = compiled.kernels[f"k_{name}"]["lds"]
        check, others = lds["race_check"], lds["divergent_barriers"] + lds["out_of_bounds"]
        assert (bool(lds["races"]), others, check["gaps"]) == (name in FENCES, [], []), (name, level, lds)
        assert check["covered"] >= 2 and (level == 0 or check["covered_without_guess"] == check["accesses"]), (
            name,
            check,
        )
