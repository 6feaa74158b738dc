"""For tests of processes, whose results must not depend on the machine's load."""

import socket
import time
from contextlib import contextmanager


def wait_for(condition):
    """Its first true value. The limit only serves to name what never happened before lit ends the test."""
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


@contextmanager
def reserved_port():
    """The system gives it to nobody else, but a server that asks for it with SO_REUSEADDR can listen there."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
