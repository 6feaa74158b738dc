import json

from project import HIP, ROOT, Project, install, lds_sizes

KERNELS = {"softmax", "sortRows", "trimmedMean", "entropy"}

install()
examples = Project("examples", files=(ROOT / "examples").iterdir())
examples.configure(*HIP, "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_HIP_FLAGS_RELEASE=-O3 -Rpass=amdgpu-lower-module-lds")
log = examples.build()
assert "warning" not in log, log
assert all(f"{kernel}" in log for kernel in KERNELS), log
assert (examples.binary / "statistics").is_file() and (examples.binary / "statistics_rdc").is_file()
assert "no work to do" in examples.build()

report = json.loads((examples.binary / "statistics_rdc-reports/report-statistics_rdc-gfx90a.json").read_text())
reported = {kernel["name"]: kernel["declared"]["lds_bytes"] for kernel in report["kernels"]}
assert reported == {"softmax": 1024, "sortRows": 1024, "trimmedMean": 2048, "entropy": 5120}, reported
assert lds_sizes(examples.binary / "kernels.hsaco") == reported
