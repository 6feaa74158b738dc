import json
from pathlib import Path

from browser import Browser
from command import build, command, kernel, reports, run_pass
from oracle import expect

ROWS = "#kernels tbody tr"
MARKUP = "</script><img src=x onerror=alert(1)>/*report*/"
(sample,) = reports(build("k.o", kernel("lean"), kernel("wide", vgprs=200)))
lean, wide = sample["kernels"]
many = [lean | {"name": f"k{n}", "demangled": f"void scan<{n}, float>(float*)"} for n in range(10_000)]
whole = [sample | {"module": f"lib{n}.so", "kernels": many} for n in range(9)]
whole[0] = whole[0] | {"kernels": [*many[2:], wide | {"demangled": MARKUP}]}
Path("whole.json").write_text(json.dumps({"version": 1, "reports": whole}))
run_pass("json=pass.json", kernel("explained", stack=64))
command("report", "whole.json", "pass.json", "--html", "page.html")
assert Path("page.html").stat().st_size < 3_000_000

with Browser() as browser:
    browser.resize(1440, 900)
    browser.open("page.html")
    expect(browser.each("#shown"), ["90,000 of 90,000 kernels"])
    expect(len(browser.each(ROWS)), 300)
    assert MARKUP in browser.each("#details")[0] and not browser.each("img")
    browser.screenshot("page.png")

    browser.click(f"{ROWS}:nth-child(300)")
    browser.press("ArrowDown")
    expect(browser.each(f"{ROWS}[aria-current]", "e.sectionRowIndex"), [300])
    browser.click("#kernels th:nth-child(8) button")
    browser.click(f"{ROWS}:nth-child(1)")
    assert "Deepest stack" in browser.each("#details")[0]

    browser.click("#filter")
    browser.type("<9999,")
    expect(browser.each("#shown"), ["9 of 90,000 kernels"])
    browser.type(" lib3.so")
    expect(browser.each("#shown"), ["1 of 90,000 kernels"])
    expect(browser.complaints(), [])
