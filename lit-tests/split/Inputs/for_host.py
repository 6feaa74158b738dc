"""Strips from IR what ties it to the GPU."""

import re
import sys

print(re.sub(r"^target .*|^@llvm\..*used = .*|amdgpu_kernel", "", sys.stdin.read(), flags=re.M))
