import random
import re
import shutil
from pathlib import Path

from command import ROOT, attempt, command, hip
from llvm_tools import run

dice = random.Random(1)
hip("a", "lines.bc", "--offload-device-only", "--no-gpu-bundle-output", "-g", "-emit-llvm")
run("llc", "-filetype=obj", "lines.bc", "-o", "lines.o")
run("llvm-ar", "rc", "both.a", hip("a", "a.o"), hip("b", "b.o", "--offload-compress"))
command("report", "both.a", "--json", "list.json")
shutil.copy(ROOT / "lit-tests/usage/Inputs/report-v1.json", "pass.json")
Path("settings.toml").write_text(
    '[budgets]\nmin-occupancy = 2\n[[kernel]]\nmatch = "*"\nblock = 64\ndynamic-lds = 100\n'
)
Path("folder").mkdir()
bad = Path("folder/bad")


def mutated(data):
    data = bytearray(data)
    numbers = [found.span() for found in re.finditer(rb"(?<=[:=] )\d+", data)]
    if len(numbers) > 2 and dice.random() < 0.7:
        start, end = dice.choice(numbers)
        data[start:end] = str(dice.choice([0, 1, 33, 2**31, 2**32 - 1, 2**63 - 1, 2**64 - 1])).encode()
        return data
    filled = [at for at, byte in enumerate(data) if byte]
    for at in dice.sample(filled, dice.randint(1, 4)):
        data[at] = dice.choice([0, 0x7F, 0xFF, dice.randrange(256)])
    return data


for sample in ["lines.o", "b.o", "both.a", "list.json", "pass.json"]:
    whole = Path(sample).read_bytes()
    for length in [len(whole) - 3, *dice.sample(range(200, len(whole) - 3), 15)]:
        bad.write_bytes(whole[:length])
        for path in (bad, "folder"):
            command("report", path, "a.o", status=2, says=["cannot use 'folder/bad'", "damaged"])
    statuses = set()
    for _ in range(150):
        bad.write_bytes(mutated(whole))
        for words in (["report", bad], ["check", bad, "--baseline", sample, "--config=settings.toml"]):
            done = attempt(*words)
            assert done.returncode in (0, 1, 2) and "panicked" not in done.stderr, (sample, done.stderr)
            statuses.add(done.returncode)
    assert {0, 2} <= statuses, (sample, statuses)

for _ in range(150):
    bad.write_bytes(mutated(Path("settings.toml").read_bytes()))
    done = attempt("check", "lines.o", "--config", bad)
    assert done.returncode in (0, 1) or done.returncode == 2 and "'folder/bad'" in done.stderr, done.stderr

for text, complaint in [
    ("", "it is empty"),
    ("text", "it holds no GPU code"),
    (Path("list.json").read_text().replace('"version": 1', '"version": 2'), "version 2"),
    (Path("list.json").read_text().replace('"occupancy": {', '"lost": {'), "missing field `occupancy`"),
]:
    bad.write_text(text)
    command("check", "a.o", "--baseline", bad, status=2, says=["'folder/bad'", complaint])

run("llvm-objcopy", "--update-section=.debug_line=settings.toml", "lines.o", bad)
assert "1 kernel" in command("report", bad, says="debug info is damaged")
