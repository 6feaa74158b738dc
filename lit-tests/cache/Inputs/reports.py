import json
from pathlib import Path

from cached import hip
from linked import kernels

SOURCE = """
static DEVICE __attribute__((noinline)) int common(int x) {
  static SHARED volatile int tile[256];
  volatile int frame[20];
  return tile[x] = frame[x];
}
KERNEL a(int *p) { *p = common(*p); }
KERNEL b(int *p) { static SHARED volatile int own[1000]; own[*p] = common(p[1]); }
"""


def report(folder, **options):
    Path(folder).mkdir()
    done = hip(SOURCE, PASSES=f"amdgpu-resource-usage<json={folder}/>,print<amdgpu-resource-usage>", **options)
    (path,) = Path(folder).iterdir()
    assert done.errors.count("Resource usage of source.hip (2 kernels") == 1, done.errors
    return done, path.name, json.loads(path.read_text())


(cold, name, figures), (warm, _, again), (_, uncut_name, uncut) = (
    report("cold"),
    report("warm"),
    report("uncut", cache=None),
)
assert cold.counts == (0, 3) and warm.counts == (3, 0)
assert figures == again and name == uncut_name
assert cold.bytes == hip(SOURCE).bytes
built = kernels(cold.output)
for kernel, whole in zip(figures["kernels"], uncut["kernels"], strict=True):
    declared, found = kernel["declared"], built[kernel["name"]]
    assert [declared[key] for key in ("vgprs", "sgprs", "lds_bytes", "stack_bytes")] == [
        found[key] for key in ("vgprs", "sgprs", "lds", "stack")
    ]
    assert {variable["name"] for variable in kernel["lds"]["variables"]} == {
        variable["name"] for variable in whole["lds"]["variables"]
    }
    held = [[(held["bytes"], held["reason"]) for held in side["scratch"]] for side in (kernel, whole)]
    assert held[0] == held[1] and (80, "volatile") in held[0], held
    listed = {function["name"]: function for function in figures["functions"]}
    assert all(held["function"] in listed for held in kernel["scratch"])
    assert sum(listed[step["function"]]["own"]["frame_bytes"] for step in kernel["paths"]["stack"]) == found["stack"]
for field in "version", "module", "target", "code_object_version":
    assert figures[field] == uncut[field], field

for gate, status in [("max-lds=2000", 1), ("max-lds=6000", 0), ("baseline=cold/", 0), ("baseline=missing/", 1)]:
    done = hip(SOURCE, PASSES=f"amdgpu-resource-usage<{gate}>", may_fail=True)
    assert (done.status, done.output.exists()) == (status, status == 0), (gate, done.errors)
    assert "missing" in gate or done.misses == 0, done.errors
    assert done.errors.count("error:") == status
