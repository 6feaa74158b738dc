import re
from pathlib import Path

from findings import Compiled, Reporting

SOURCE = Path(__file__).with_suffix(".hip")
VERDICTS = re.findall(r"^// (.*)\n(?:BLOCK\(\d+\)|KERNEL) (\w+)", SOURCE.read_text(), re.M)


def found(lds):
    def kind(race):
        return "wave32" if race["needs_wave64"] else "guessed" if race["assumes"] else "race"

    def name(finding):
        return finding["variable"].split("::")[-1]

    races = {f"{kind(race)} {name(race)}" for race in lds["races"]}
    # One missing barrier may also part threads that would share a wide wave.
    races -= {race.replace("race", "wave32") for race in races if race.startswith("race")}
    return (
        races | {"barrier" for _ in lds["divergent_barriers"]} | {f"bounds {name(it)}" for it in lds["out_of_bounds"]}
    )


def compare(gpu, level):
    kernels = Compiled(SOURCE, gpu=gpu, level=level).kernels
    for verdict, name in VERDICTS:
        if name.startswith("gfx12") and not gpu.startswith("gfx12"):
            continue
        lds, wanted = kernels[name]["lds"], set(verdict.split(", ")) - {"safe"}
        gaps = {it.split()[1] for it in wanted if it.startswith("gap")}
        wanted = {it for it in wanted if not it.startswith(("gap", "wave32") if gpu == "gfx90a" else "gap")}
        lines = [access["source"] for race in lds["races"] for access in race["accesses"]]
        if found(lds) != wanted or gaps - {gap["reason"] for gap in lds["race_check"]["gaps"]} or not all(lines):
            yield f"{name} on {gpu} at -O{level}: {found(lds)}, not {verdict}; {lds['race_check']}; {lines}"


wrong = [*compare("gfx90a", 2), *compare("gfx1100", 3), *compare("gfx1201", 1), *compare("gfx90a", 0)]
# The same where the report comes first, and the variables have no addresses yet.
Reporting.passes = property(lambda self: f"amdgpu-resource-usage<{self.usage}>,amdgpu-lower-module-lds")
wrong += compare("gfx90a", 3)
assert len(VERDICTS) > 30 and not wrong, "\n".join(wrong)
