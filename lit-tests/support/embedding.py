"""Builds and runs embedding.cpp."""

import os
import subprocess
from pathlib import Path

from llvm_tools import PLUGIN


class Program:
    def __init__(self):
        subprocess.run(["g++", Path(__file__).with_suffix(".cpp"), "-o", "embedding"], check=True)

    def load(self, *libraries, **variables):
        """Each library follows the word `global` or `local`."""
        command = ["./embedding", PLUGIN, *libraries]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def stands_aside(done):
    """The one warning."""
    assert done.returncode == 0 and "the program goes on" in done.stdout, done
    (warning,) = done.stderr.splitlines()
    assert warning.startswith("warning: amdgpu-rs: ") and "stands aside" in warning, done
    return warning
