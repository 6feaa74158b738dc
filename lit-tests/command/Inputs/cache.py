import json
import os
from pathlib import Path

from command import command, hip
from llvm_tools import PLUGIN

command("cache", "stats", status=2, says="HOME is not set", env={"PATH": os.environ["PATH"]})
os.environ["HOME"] = os.getcwd()
assert f"{os.getcwd()}/.cache/amdgpu-rs'" in command("cache", "stats", says="does not exist")
os.environ["AMDGPU_RS_CACHE"] = "cache"
assert "Entries  0" in command("cache", "stats", says="does not exist") and not Path("cache").exists()

for name in "ab":
    hip(name, "code.o", f"-fpass-plugin={PLUGIN}", "--offload-device-only")
Path("cache/notes").write_text("mine")


def entries():
    return len(list(Path("cache").glob("entries-*/*")))


filled = entries()
assert filled >= 2 and f"Entries  {filled}\n" in command("cache", "stats")

reasons = {'-f"a"\x1b[2J\n': 1, "-gz": 2}
Path("cache/counts-f.amdgpu-rs").write_text(json.dumps({"host_hits": 3, "host_misses": 1, "fallbacks": reasons}))
text = command("cache", "stats")
assert "Hits         3 (75%)" in text and text.endswith(': 3\n       2  -gz\n       1  -f"a"\\u{1b}[2J\\n\n'), text
stats = json.loads(command("cache", "stats", "--json", "--zero"))
assert (stats["entries"], stats["host_hits"], stats["fallbacks"]) == (filled, 3, reasons), stats
stats = json.loads(command("cache", "stats", "--json"))
assert [stats[name] for name in ("entries", "hits", "misses", "remote_hits", "fallbacks")] == [filled, 0, 0, 0, {}]

assert command("cache", "trim").startswith("Removed 0 entries")
largest = max(entry.stat().st_size for entry in Path("cache").glob("entries-*/*"))
command("cache", "trim", "--size", f"{-(-largest // 4096) * 4}KiB")
assert 0 < entries() < filled
kept = entries()
command("cache", "trim", "--size", "20", status=2, says="with its unit")
command("cache", "trim", "--folder=~nobody/cache", status=2, says="--folder is '~nobody/cache'")
for name, value in [("CACHE_SIZE", "20"), ("CACHE_VERIFY", "maybe"), ("JOBS", "0"), ("CACHE", "OFF")]:
    command("cache", "trim", status=2, says=f"AMDGPU_RS_{name}", env={**os.environ, f"AMDGPU_RS_{name}": value})
at_home = {**os.environ, "HOME": os.getcwd(), "AMDGPU_RS_CACHE": "~/cache"}
assert entries() == kept and f"Entries  {kept}\n" in command("cache", "stats", env=at_home)
assert "kept 0 entries" in command("cache", "clear", "--folder", "cache")
assert entries() == 0 and Path("cache/notes").exists()
