from pathlib import Path

from machine import GPUS, Build


def publish(build):
    gpu, results = build.load(Path(__file__).with_suffix(".hip")), []
    for is_spare in (0, 1):
        gpu.launch("publish", seen := gpu.array(2), is_spare, 0)
        results.append(seen.read())
    return results


for gpu in GPUS:
    assert publish(Build(gpu)) == [[42, -2], [-1, 42]]
    assert (stock := publish(Build(gpu, plugin=False)))[0][0] == -1, stock
