import os
import random
import shutil
from pathlib import Path

from launched import HEADER, host_counts, launched, take, with_flags

# Each number is something to edit. Several are in device code, and yet reach the host's.
SHARED = """#pragma once
struct Row {{ int cells[{cells}]; }};
__device__ inline int mix(int x) {{ return x * {in_device_header}; }}{header_lines}
inline int on_host(int x) {{ return x + {in_host_header}; }}
constexpr int width() {{ return {constant}; }}
__attribute__((host)) __device__ inline auto deduced() {{ return ({deduced}){{}}; }}
"""
MAIN = """{header}#include "shared.h"
__device__ int table[{table}];
__global__ void first(Row *row) {{
  row->cells[0] = mix({in_kernel}) + table[0];{counted}{lines}
}}
template <int N> __global__ void each(int *p) {{ *p = N; }}
void *chosen() {{ return (void *)each<{instance}>; }}
int sizes() {{ return sizeof(Row) + sizeof(deduced()) + width() + __COUNTER__; }}
int work(int x) {{ asm("nop"); return on_host(x) * {in_host}; }}
int line() {{ return {line}; }}
"""
NUMBERS = ["cells", "in_device_header", "in_host_header", "constant", "table", "in_kernel", "instance", "in_host"]
CHOICES = {name: [2, 3, 50, 700] for name in NUMBERS} | {
    "deduced": ["char", "long"],
    "counted": ["", " (void)__COUNTER__;"],
    "lines": ["", "\n", "\n\n"],
    "header_lines": ["", " // A comment.", "\n"],
    "line": ["0", "__LINE__"],
}
ONLY_DEVICE = ["in_kernel", "in_device_header"]
MODES = [["-O2"], ["-O2", "-g"], ["-O0", "-g", "-fgpu-rdc"], ["-O2", "-fgpu-rdc", "--offload-new-driver"]]


def check(seed):
    chance = random.Random(seed)
    arguments = ["-c", "-std=c++17", "-cuid=test", "k.hip", *MODES[seed % len(MODES)]]
    values = {name: chance.choice(choices) for name, choices in CHOICES.items()}
    for name in [None, "in_kernel", *chance.sample(sorted(CHOICES), 4)]:
        if name:
            values[name] = chance.choice([value for value in CHOICES[name] if value != values[name]])
        Path("shared.h").write_text(SHARED.format(**values))
        Path("k.hip").write_text(MAIN.format(header=HEADER, **values))
        launched(*arguments)
        warm, (hits, _) = take("k.o"), host_counts()
        assert hits or name not in ONLY_DEVICE, (seed, name)
        shutil.rmtree("empty", ignore_errors=True)
        launched(*arguments, cache="empty")
        assert warm == take("k.o"), (seed, name)
    with_flags(*arguments)
    assert warm == take("k.o"), seed


first = int(os.environ.get("TEST_FIRST_SEED", 0))
for seed in range(first, first + int(os.environ.get("TEST_SEEDS", len(MODES)))):
    check(seed)
