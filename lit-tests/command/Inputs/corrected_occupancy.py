import json
from pathlib import Path

from command import build, command, kernel, outdate, reports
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

command("report", "same.o", "--write-baseline", "short.json")
outdate("short.json", lambda line: line.update(waves=8))
command("check", "same.o", "--baseline", "short.json")
command("check", "worse.o", "--baseline", "short.json", status=1, says="from 7 to 6 waves")

# A maximum of 9 waves is kept by 65 SGPRs, which allow 8.
build("nine.o", kernel("k", attributes='"amdgpu-waves-per-eu"="1,9"'), gpu="gfx906")
(nine,) = reports("nine.o")[0]["kernels"]
expect((nine["occupancy"]["waves"], nine["occupancy"]["padded_sgprs"], nine.get("noted")), (8, 72, None))
command("report", "nine.o", "--json", "nine.json")
outdate("nine.json", lambda k: k["occupancy"].update(waves=9, padded_sgprs=None, padded_vgprs=28))
command("check", "nine.o", "--baseline", "nine.json")
command("report", build("ten.o", kernel("k"), gpu="gfx906"), "--json", "ten.json")
outdate("ten.json")
command("check", "nine.o", "--baseline", "ten.json", status=1, says="from 10 to 8 waves")
