"""Runs a command, kills its first child as the kernel does when memory runs out, and exits like the command."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

host = subprocess.Popen(sys.argv[1:])
while host.poll() is None:
    if children := Path(f"/proc/{host.pid}/task/{host.pid}/children").read_text().split():
        os.kill(int(children[0]), signal.SIGKILL)
        break
    time.sleep(0.01)
sys.exit(host.wait())
