"""Runs the LLVM tools and the plugin that lit was configured with."""

import os
import subprocess

BINDIR = os.environ["TEST_LLVM_BINDIR"]
PLUGIN = os.environ["TEST_PLUGIN"]


def run(tool, *arguments, stdin=None):
    """The tool's standard output; a failure raises with its standard error."""
    command = [os.path.join(BINDIR, tool), *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(command)} exited {done.returncode}:\n{done.stderr[-3000:]}"
    return done.stdout


def opt(passes, *arguments, stdin=None):
    """Runs passes with the plugin loaded."""
    return run("opt", "-load-pass-plugin", PLUGIN, f"-passes={passes}", *arguments, stdin=stdin)


MAJOR = int(run("llvm-config", "--version").split(".")[0])
