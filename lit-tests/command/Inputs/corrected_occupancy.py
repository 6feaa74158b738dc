import json
from pathlib import Path

from command import build, command, kernel
from oracle import expect

for name, last in (("same", 85), ("worse", 95)):
    build(f"{name}.o", kernel("k").replace("~{v7}", f"~{{v7}},~{{s{last}}}"), gpu="gfx942")
stored = json.loads(command("report", "same.o", "--json", "-"))
occupancy = stored["reports"][0]["kernels"][0]["occupancy"]
expect((occupancy["waves"], occupancy["limiters"]), (7, ["sgprs"]))
occupancy.update(waves=8, limiters=["hardware"], next_step=None)
Path("old.json").write_text(json.dumps(stored))

command("check", "same.o", "--baseline", "old.json")
command("check", "worse.o", "--baseline", "old.json", status=1, says="from 7 to 6 waves")
