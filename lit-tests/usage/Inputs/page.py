"""Uses the HTML report in a browser, and leaves screenshots in the given folder."""

import json
import sys
from pathlib import Path

from browser import Browser
from llvm_tools import opt
from oracle import TRIPLE, by_name, expect, report

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
ROWS = "#kernels tbody tr"
MARKUP = '</script><img src=x onerror=alert(1)>&amp;"/*report*/'


def instance(n):
    """A name of some 500 letters once demangled, which differs from its siblings only near its end."""
    config = "".join(f"N7library6detail20default_block_configILj{size}EfEE" for size in range(256, 266))
    return f"_ZN7library6detail11scan_kernelIJ{config}ELi{n}EEEvPf"


def escaped(name):
    return "".join(f"\\{byte:02X}" for byte in name.encode())


def large_module():
    text = """
@tile = internal addrspace(3) global [12288 x i8] poison, align 16
@flags = internal addrspace(3) global [4096 x i8] poison, align 16
define internal void @leaf() noinline norecurse {
  %frame = alloca [400 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  store volatile i8 0, ptr addrspace(3) @flags
  call void asm sideeffect "", "~{v99}"()
  ret void
}
define amdgpu_kernel void @mapped() "amdgpu-flat-work-group-size"="64,64" {
  store volatile i8 0, ptr addrspace(3) @tile
  call void @leaf()
  ret void
}
"""
    text += f'define amdgpu_kernel void @"{escaped(MARKUP)}"() {{\n ret void\n}}\n'
    for n in range(298):
        text += f'define amdgpu_kernel void @{instance(n)}() {{\n call void asm sideeffect "", "~{{v{n * 7 % 120}}}"()\n ret void\n}}\n'
    return text


def column(browser, number):
    return browser.each(f"{ROWS} td:nth-child({number})")


def sorts_filters_and_selects(browser, kernels):
    expect(len(column(browser, 1)), 300)
    vgprs = sorted(kernel["declared"]["vgprs"] for kernel in kernels.values())
    for order in (vgprs[::-1], vgprs):
        browser.click("#kernels th:nth-child(4) button")
        expect([int(cell) for cell in column(browser, 4)], order)

    browser.click(f"{ROWS}:nth-child(299)")
    browser.press("ArrowDown")
    expect(browser.each(f"{ROWS}[aria-current]", "e.sectionRowIndex"), [299])
    assert "free 24 VGPRs for 5 waves" in browser.each("#details")[0]

    browser.click("#filter")
    browser.type("SCAN 297")
    expect(browser.each("#shown"), ["1 of 300 kernels"])
    browser.type("no such kernel")
    expect(browser.each("#details"), ["No kernel to show."])


def long_names_stay_usable(browser):
    expect(len(set(column(browser, 1))), 300, "names that can be told apart")
    assert max(map(len, column(browser, 1))) < 70
    assert max(box["height"] for box in browser.boxes(ROWS)) < 48
    for width in (1440, 800, 400):
        browser.resize(width, 900)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
        browser.screenshot(folder / f"width-{width}.png")
    browser.resize(1440, 900)
    assert browser.boxes("#kernels")[0]["right"] <= browser.boxes("#scroller")[0]["right"] + 1


def map_is_to_scale(browser, variables, lanes, whole):
    lane = browser.boxes(".lane")[0]
    expect(len(browser.boxes(".lane")), lanes)
    drawn = dict(zip(browser.each(".block", "e.title.split(':')[0]"), browser.boxes(".block"), strict=True))
    for variable in variables:
        box, scale = drawn[variable["name"]], lane["width"] / whole
        assert abs(box["x"] - lane["x"] - variable["offset"] * scale) < 1, (variable, box)
        assert abs(box["width"] - variable["size"] * scale) < 1, (variable, box)
        for partner in variable["shares_with"]:
            assert drawn[variables[partner]["name"]]["y"] != box["y"], "overlapping variables share a lane"


page = folder / "report.html"
data = report(large_module(), "-mcpu=gfx90a", parameters=f"html={page}")
kernels = by_name(data["kernels"])
with Browser() as browser:
    browser.resize(1440, 900)
    browser.open(page, "#mapped")
    expect([request["request"]["url"] for request in browser.seen("Network.requestWillBeSent")], [page.as_uri()])
    expect(browser.each("#details h2"), ["mapped"])
    map_is_to_scale(browser, kernels["mapped"]["lds"]["variables"], lanes=1, whole=16384)
    expect(browser.each("table.path", "e.textContent"), ["mapped0→ leaf404", "mapped32→ leaf100"])
    assert MARKUP in column(browser, 1) and not browser.each("img")
    long_names_stay_usable(browser)
    sorts_filters_and_selects(browser, kernels)
    expect(browser.complaints(), [])

    passes = f"amdgpu-lower-module-lds<overlay>,amdgpu-resource-usage<json=/dev/stdout;html={folder}/overlaid.html>"
    module = Path(__file__).parent.parent / "overlaid.ll"
    (overlaid,) = json.loads(opt(passes, TRIPLE, "-mcpu=gfx90a", "-disable-output", module))["kernels"]
    browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
    browser.open(folder / "overlaid.html")
    map_is_to_scale(browser, overlaid["lds"]["variables"], lanes=2, whole=overlaid["declared"]["lds_bytes"])
    assert overlaid["lds"]["overlay_notes"][0] in browser.each("#details")[0]
    browser.screenshot(folder / "overlaid.png")
    expect(browser.complaints(), [])

    report("", "-mcpu=gfx90a", parameters=f"html={folder}/empty.html")
    browser.open(folder / "empty.html")
    expect(browser.each("#shown"), ["0 of 0 kernels"])
    expect(browser.complaints(), [])
