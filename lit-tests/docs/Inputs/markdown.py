"""As much of Markdown as the docs use."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
FENCE = re.compile(r"^```(.*?)\n(.*?)^```$", re.M | re.S)


def blocks(text):
    """The words after each opening fence, and the block's text."""
    return [(info.split(), body) for info, body in FENCE.findall(text)]


def section(text, heading):
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(text):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", FENCE.sub("", text)))
