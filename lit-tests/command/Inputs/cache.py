import os
from pathlib import Path

from command import command, hip
from llvm_tools import PLUGIN

command("cache", "stats", status=2, says="set AMDGPU_RS_CACHE")
os.environ["AMDGPU_RS_CACHE"] = "cache"
assert "Entries  0" in command("cache", "stats", says="does not exist") and not Path("cache").exists()

for name in "ab":
    hip(name, "code.o", f"-fpass-plugin={PLUGIN}", "--offload-device-only")
Path("cache/notes").write_text("mine")


def entries():
    return len(list(Path("cache").glob("entries-*/*")))


filled = entries()
assert filled >= 2 and f"Entries  {filled}\n" in command("cache", "stats")
assert command("cache", "trim").startswith("Removed 0 entries")
largest = max(entry.stat().st_size for entry in Path("cache").glob("entries-*/*"))
command("cache", "trim", "--size", -(-largest // 4096) * 4096)
assert 0 < entries() < filled
command("cache", "trim", status=2, says="AMDGPU_RS_CACHE_SIZE", env={**os.environ, "AMDGPU_RS_CACHE_SIZE": "much"})
assert "kept 0 entries" in command("cache", "clear", "--folder", "cache")
assert entries() == 0 and Path("cache/notes").exists()
