import re

from findings import HEADER, Compiled
from machine import write

SOURCE = """#define AT(i) (FORMULA)
KERNEL EXACTLY(128) tile(unsigned *in) {
  __shared__ unsigned words[SIZE];
  ROLLED for (unsigned piece = X / 64; piece < 32; piece += 2)
    __builtin_amdgcn_global_load_lds((__attribute__((address_space(1))) void *)(in + piece * 64 + X % 64),
                                     (__attribute__((address_space(3))) void *)&words[AT((piece * 64))], 4, 0, 0);
  sync();
  USE(words[AT((X % 64 * 32))]);
}
"""


def compile(formula, size):
    return Compiled(write(HEADER + SOURCE.replace("FORMULA", formula).replace("SIZE", size), ".hip"), gpu="gfx942")


before = compile("i", "2048")
(conflict,) = before.conflicts("tile")
(remedy,) = conflict["remedies"]
assert conflict["ways"] == 32 and not before.reasons("tile"), before.check("tile")
# A row of 128 bytes would leave no conflict, but a load writes 256 side by side.
assert (remedy["kind"], remedy["row_bytes"], remedy["ways"]) == ("padding", 256, 2), remedy
size, formula = re.match(r"pad it from 2048 to (\d+) elements, and .* i by (.*?) \(", conflict["advice"]).groups()
assert compile(formula, size).ways("tile") == 2
