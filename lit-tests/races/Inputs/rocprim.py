import random
import re
from collections import Counter
from pathlib import Path

from findings import Compiled
from machine import Build, write
from witnesses import is_confirmed, races_on_emulator

SOURCE = Path(__file__).parents[2] / "machine" / "Inputs" / "rocprim.hip"
BARRIER = r"  (?:tail )?call void @llvm\.amdgcn\.s\.barrier\(\).*\n"
VALUES = random.Random(2).choices(range(4096), k=512)
# The optimizer has run, so every copy of a barrier is removed by itself.
module = Build(level=3, rocm=True, plugin=False).clang(SOURCE, "-S", "-emit-llvm", output=".ll").read_text()
totals = {}
for name, buffers in [("sort_scan_reduce", 2), ("stages", 3)]:
    body = re.search(rf"^define [^\n]* @{name}\(.*?^}}\n", module, re.M | re.S)
    barriers = list(re.finditer(BARRIER, body[0]))
    mutants = [body[0], *(body[0][: it.start()] + body[0][it.end() :] for it in barriers)]
    copies = "".join(text.replace(f"@{name}(", f"@without_{number}(") for number, text in enumerate(mutants))
    compiled = Compiled(write(module + copies, ".ll"), {"*": [256, 1, 1]}, flags=(), level=3)
    device, counts = compiled.device, totals.setdefault(name, Counter(barriers=len(barriers)))
    for number in range(len(mutants)):
        kernel = compiled.kernels[f"without_{number}"]
        races = kernel["lds"]["races"]
        assert not (number == 0 and races) and not kernel["lds"]["out_of_bounds"], kernel["findings"]
        is_seen = races_on_emulator(
            device, kernel["name"], *(device.array(VALUES) for _ in range(buffers)), threads=256
        )
        counts.update(emulator=is_seen, analysis=bool(races), witnesses=len(races))
        assert not (number == 0 and is_seen)
        assert is_seen or not races, kernel["findings"]
        for race in races:
            assert is_confirmed(device, kernel, race, *(device.array(VALUES) for _ in range(buffers)), threads=256), (
                race
            )
print({name: dict(counts) for name, counts in totals.items()})
assert all(counts["analysis"] >= 0.8 * counts["emulator"] > 0 for counts in totals.values())
