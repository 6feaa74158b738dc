"""manifest-v1.json is the first release's manifest for manifest.ll, and is never regenerated.

Users' scripts read it, so today's manifest may add fields, and must keep all the others.
"""

import json
import sys
from pathlib import Path


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for key, inner in members for leaf in leaves(inner, (*path, key))]
    return [(path, type(value), value)]


stored = leaves(json.loads(Path(__file__).with_name("manifest-v1.json").read_text()))
current = leaves(json.loads(Path(sys.argv[1]).read_text()))
lost = [leaf for leaf in stored if leaf not in current]
assert not lost, lost
