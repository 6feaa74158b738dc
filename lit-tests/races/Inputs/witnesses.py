"""Puts a report's races beside what the emulator sees."""

from emulator import Fault

USAGES = {"read": "read", "write": "write", "atomic_read": "read", "atomic_write": "atomic"}


def races_on_emulator(device, kernel, *arguments, **launch):
    try:
        device.launch(kernel, *arguments, **launch)
    except Fault as fault:
        # A wave that is too early may use what it has read before the writer has run.
        if fault.kind not in ("race", "unwritten", "lds-bounds"):
            raise
        return True
    return False


def is_confirmed(device, kernel, race, *arguments, **launch):
    """Whether both threads touch the byte as the report says, between the same two barriers."""
    byte = kernel["lds"]["variables"][race["variables"][0]]["offset"] + race["byte"]
    touches = device.touches(byte, kernel["name"], *arguments, **launch)
    first, second = (
        {it["phase"] for it in touches if (it["thread"], it["usage"]) == (access["thread"], USAGES[access["kind"]])}
        for access in race["accesses"]
    )
    return bool(first & second) and len({access["thread"] // 64 for access in race["accesses"]}) == 2
