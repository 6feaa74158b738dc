"""Compiles on what looks like a fresh machine each time."""

import itertools
import re

from cached import hip

KERNELS = 20
# The data has a unit too.
UNITS = KERNELS + 1
SOURCE = "".join(f"KERNEL k{number}(int *p) {{ *p = {number}; }}\n" for number in range(KERNELS))
FOLDERS = (f"machine{number}" for number in itertools.count())


def build(url, source=SOURCE, cache=None, **variables):
    """The timeout is long, so that a busy machine does not look like a slow server."""
    variables = {"REMOTE_CACHE": url, "REMOTE_TIMEOUT": 600, **variables}
    return hip(source, "-Werror", cache=cache or next(FOLDERS), **variables)


def remote_hits(done):
    return int(re.search(r"(\d+) from the remote cache", done.errors)[1])


def warning(done):
    """The only one, if any."""
    found = [line for line in done.errors.splitlines() if "warning:" in line]
    assert len(found) <= 1, done.errors
    return "".join(found)
