import json
import re
import subprocess
from pathlib import Path

from browser import Browser
from findings import HEADER, Compiled
from machine import write

SOURCE = """
KERNEL EXACTLY(64) mixed(unsigned *p) {
  __shared__ unsigned tile[64][32]; __shared__ four quads[128]; KEEP(tile); KEEP(quads);
  USE(tile[X / 4][X % 4 * 2]);
  USE(quads[X * 2]);
  if (X < 48) tile[X / 8][5] = 1;
  USE(tile[0][p[X]]);
}
KERNEL EXACTLY(64) clean() { __shared__ unsigned row[64]; KEEP(row); USE(row[X]); }
KERNEL without() {}
KERNEL EXACTLY(64) guarded(int *p) { __shared__ unsigned tile[64][32]; KEEP(tile); if (p[X]) USE(tile[X][0]); }
KERNEL EXACTLY(64) column() { __shared__ unsigned tile[64][32]; KEEP(tile); USE(tile[X][0]); }
"""
compiled = Compiled(write(HEADER + SOURCE, ".hip"))
report = json.loads(compiled.report.read_text())
conflicts = compiled.conflicts("mixed")
MARKUP = "<img src=x onerror=alert(1)>"
next(one for one in report["kernels"] if one["name"] == "mixed")["lds"]["bank_conflicts"][2]["advice"] = MARKUP
Path("report.json").write_text(json.dumps(report))
subprocess.run(["amdgpu-rs", "report", "report.json", "--html", "page.html"], check=True)


def drawn(kind):
    """The lane and the bank that each dot lies at."""
    (plot,) = browser.boxes(".bank-chart .plot")
    return {
        (round((dot["x"] - plot["x"]) / plot["width"] * 64), round((dot["y"] - plot["y"]) / plot["height"] * 32))
        for dot in browser.boxes(f".bank-chart .dot{kind}")
    }


def details():
    return browser.each("#details")[0]


with Browser() as browser:
    browser.resize(1440, 1000)
    browser.open("page.html", "#mixed")
    assert browser.each(".conflicts b") == ["8 ways", "≥3 ways", "2 ways"], browser.each(".conflicts b")
    assert "Bank conflicts: 3 in 4 LDS accesses" in details() and "1 with an index from memory" in details()
    assert drawn("") == {(lane, lane % 4 * 2) for lane in range(64)}
    assert drawn(".clash") == {(lane, lane % 4 * 2) for lane in range(32)}
    assert "Lanes 0–31 are served together" in details() and conflicts[0]["advice"] in details()
    colour = "getComputedStyle(e).backgroundColor"
    key = dict(zip(browser.each(".key i", "e.className"), browser.each(".key i", colour), strict=True))
    assert len(set(key.values())) == 4 and all(browser.each(".key li")), key
    assert all(set(browser.each(f".plot .{kind}", colour)) == {key[kind]} for kind in ("clash", "later", "band"))
    browser.screenshot("first.png")

    browser.click(".conflicts label:nth-child(2)")
    assert drawn("") == {(lane, 5) for lane in range(48)} and "AMD has not documented which lanes" in details()

    browser.press("ArrowDown")
    assert browser.each("#details h2") == ["mixed"]
    assert drawn(".clash") == {
        (lane, (8 * lane + word) % 32) for lane in [0, 1, 2, 3, 20, 21, 22, 23] for word in range(4)
    }
    assert "Lanes 0–3, 20–23 are" in details() and MARKUP in details() and not browser.each("img")
    browser.screenshot("last.png")
    for width in (800, 320):
        browser.resize(width, 900)
        assert not browser.clipped(), browser.clipped()

    browser.follow("#clean")
    assert "Bank conflicts: none found in 1 LDS access" in details() and not browser.each(".bank-chart")
    browser.follow("#without")
    assert "Bank conflicts" not in details() and not browser.complaints()

    browser.resize(1280, 800)
    browser.follow("#guarded")
    assert "not known for 1 of 1 LDS access, which may have up to 32 ways" in details(), details()
    assert re.search(r"up to 32 ways at \S+:12\)", details()) and "none found" not in details(), details()

    browser.open("page.html")
    banks = browser.each("#kernels th").index("Banks") + 1
    browser.click(f"#kernels th:nth-child({banks}) button")
    assert browser.each("#kernels td.name b") == ["column", "mixed", "guarded", "clean", "without"]
    assert browser.each(f"#kernels td:nth-child({banks})") == ["32", "8", "?", "1", "–"]
    for word in "conflict", "banks":
        browser.fill("#filter", word)
        assert browser.each("#kernels td.name b") == ["column", "mixed"] and not browser.complaints()
