"""Reads the page's advice beside the table's, and tries block sizes beside a settings file."""

import json
import re
import subprocess
from pathlib import Path

from browser import Browser
from llvm_tools import run
from oracle import TRIPLE, by_name, expect, report

INPUTS = Path(__file__).parent
ROWS = "#kernels tbody tr"
MODULE = """
@tile = internal addrspace(3) global [14624 x i8] poison
@added = external addrspace(3) global [0 x i8]
define amdgpu_kernel void @tiled() {
  store volatile i8 0, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @bounded() "amdgpu-flat-work-group-size"="128,300" {
  store volatile i8 0, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @open() "amdgpu-flat-work-group-size"="1,256" {
  store volatile i8 0, ptr addrspace(3) @added
  ret void
}
define amdgpu_kernel void @crowded(ptr addrspace(1) %data) {
LOADS
STORES
  ret void
}
define void @wide() noinline norecurse "amdgpu-flat-work-group-size"="1,256" {
  call void asm sideeffect "", "~{v199}"()
  ret void
}
define amdgpu_kernel void @indexing(i32 %at) "amdgpu-flat-work-group-size"="1,64" {
  %"<b>large" = alloca [4000 x i32], addrspace(5)
  %small = alloca [3 x {i16, float}], addrspace(5)
  %a = getelementptr i32, ptr addrspace(5) %"<b>large", i32 %at
  %b = getelementptr inbounds [3 x {i16, float}], ptr addrspace(5) %small, i32 0, i32 %at, i32 1
  store i32 1, ptr addrspace(5) %a
  store float 1.0, ptr addrspace(5) %b
  %x = load i32, ptr addrspace(5) %"<b>large"
  %y = load <2 x i32>, ptr addrspace(5) %small
  call void asm sideeffect "", "v,v"(i32 %x, <2 x i32> %y)
  ret void
}
define amdgpu_kernel void @unlaunchable() {
  call void @wide()
  ret void
}
""".replace("LOADS", "\n".join(f"%v{n} = load volatile <16 x i32>, ptr addrspace(1) %data" for n in range(9))).replace(
    "STORES", "\n".join(f"store volatile <16 x i32> %v{n}, ptr addrspace(1) %data" for n in range(9))
)


def command(*words):
    return subprocess.run(["amdgpu-rs", "report", *words], check=True, capture_output=True, text=True).stdout


def table_lines(source, name):
    """The lines that the command prints under a kernel's name, as pairs of a heading and a text."""
    (lines,) = re.findall(rf"^\d+\. {name}\b.*\n((?:   .*\n)+)", command(source), re.M)
    return [tuple(line.replace("<=", "≤").split(maxsplit=1)) for line in lines.splitlines()]


def select(name):
    index = browser.each(f"{ROWS} td.name b").index(name)
    browser.click(f"{ROWS}:nth-child({index + 1}) td.name")
    expect(browser.each("#details h2"), [name])


def advice():
    return list(zip(browser.each(".advice dt"), browser.each(".advice dd"), strict=True))


def details():
    return browser.each("#details")[0]


def tried(text=None):
    if text is not None:
        browser.fill("#block", text)
    return browser.each("#tried")[0]


def launched(source, name, block):
    """What a trial must say: the occupancy that the command gives for a settings file with this block."""
    Path("launch.toml").write_text(f'[[kernel]]\nmatch = "{name}"\nblock = {block}\n')
    (data,) = json.loads(command(source, "--config", "launch.toml", "--json", "-"))["reports"]
    occupancy = by_name(data["kernels"])[name]["occupancy"]
    return f"{occupancy['waves']} of {occupancy['max_waves']} waves in blocks of {block}, ", occupancy["advice"] or ""


def agrees_with_the_settings_file(source, name, block):
    (start, remedy), said = launched(source, name, block), tried(str(block))
    assert said.removeprefix("Cannot launch: ").startswith(start) and said.endswith(remedy), (said, start, remedy)
    expect(said.startswith("Cannot launch"), start.startswith("0 "), said)


def the_advice_is_in_the_words_of_the_table():
    for page, source in PAGES:
        browser.open(page)
        for name, heading in (("tiled", "Block"), ("crowded", "Spills"), ("unlaunchable", "WARNING")):
            select(name)
            warnings = [("WARNING", text.removeprefix("Warning: ")) for text in browser.each("#details .warning")]
            right = [line for line in table_lines(source, name) if line[0] in ("Waves", "Block", "Spills", "WARNING")]
            assert heading in dict(right) and set(right) <= set(advice() + warnings), (page, right, details())
            expect(len(warnings), int(heading == "WARNING"), page, name)
        browser.fill("#filter", "warning")
        expect(browser.each(f"{ROWS} td.name"), ["! unlaunchable"], page)


def scratch_and_moved_arrays_are_named():
    browser.open("pass.html", "#indexing")
    right = [text for heading, text in table_lines("pass.json", "indexing") if heading == "Scratch"]
    assert right[0].startswith("16000 B: <b>large: it is indexed at run time"), right
    expect(browser.each(".scratch li"), right)
    assert re.search("small.*a private array that the back end moved here", browser.each(".variables")[0], re.S)
    select("tiled")
    expect(browser.each(".scratch"), [])


def spills_are_counted_in_the_details():
    spills = by_name(json.loads(Path("pass.json").read_text())["kernels"])["crowded"]["spills"]["vgprs"]
    for page, _ in PAGES:
        browser.open(page, "#crowded")
        expect(browser.each("#details .spills"), [f"It spills {spills} VGPRs."], page)
        expect("Peak" in dict(advice()), page == "pass.html")
        select("tiled")
        expect(browser.each("#details .spills"), [])


def a_build_shows_each_file_and_what_cannot_run():
    broken = (
        MODULE
        + "define amdgpu_kernel void @broken() {\n call void @llvm.amdgcn.s.wait.event.export.ready()\n ret void\n}"
    )
    Path("broken.json").write_text(json.dumps(report(broken, "-mcpu=gfx90a") | {"module": "broken.ll"}))
    command("broken.json", "binary.o", "wave32.o", "--html", "build.html")
    browser.open("build.html")
    assert browser.each("#origin")[0].startswith("3 code objects for gfx90a, gfx1100"), browser.each("#origin")
    expect(browser.each(f"{ROWS}:first-child td")[:3], ["! brokenbroken.ll", "–", "not compiled"])
    assert "Not compiled" in details() and "Back end: " in browser.each("#alerts")[0]
    for column in range(2, len(browser.each("#kernels th"))):
        browser.click(f"#kernels th:nth-child({column}) button")
        expect(browser.each(f"{ROWS}:last-child td.name b"), ["broken"], column)
    browser.fill("#filter", "warning binary.o")
    expect(browser.each(f"{ROWS} td.name"), ["! unlaunchablebinary.o"])
    assert "a larger launch will fail" in browser.each("#details .warning")[0]
    browser.fill("#filter", "tiled")
    expect(sorted(browser.each(f"{ROWS} td.name .faint")), ["binary.o", "broken.ll", "wave32.o"])
    browser.follow("#tiled&file=wave32.o")
    (data,) = json.loads(command("wave32.o", "--json", "-"))["reports"]
    cells = dict(zip(browser.each("#kernels th"), browser.each(f"{ROWS}[aria-current] td"), strict=True))
    expect(cells["Code"], str(by_name(data["kernels"])["tiled"]["code_bytes"]))
    assert "gfx1100, wave32.o" in details()


def a_best_case_is_marked():
    browser.open("pass.html", "#tiled")
    expect(browser.each(f"{ROWS}[aria-current] td:nth-child(2)"), ["≤8/8"])
    assert advice()[0][1].startswith("≤8 of 8 waves") and "≤ marks the best case" in details()
    select("open")
    assert tried("64").startswith("≤8 of 8") and "dynamic LDS" in tried()

    Path("known.toml").write_text('[[kernel]]\nmatch = "open"\nblock = 128\ndynamic-lds = 32768\n')
    command("pass.json", "--config", "known.toml", "--html", "known.html")
    browser.open("known.html", "#open")
    assert advice()[0][1].startswith("1 of 8 waves in blocks of 128, limited by LDS") and "≤" not in details()
    assert tried("256").startswith("2 of 8 waves in blocks of 256, limited by LDS")


def a_trial_gives_the_occupancy_of_that_launch():
    for page, source in PAGES:
        browser.open(page)
        for name, blocks in (("tiled", (1, 64, 65, 1024)), ("bounded", (128, 300)), ("unlaunchable", (512, 513))):
            select(name)
            for block in blocks:
                agrees_with_the_settings_file(source, name, block)
        assert tried().startswith("Cannot launch")
    browser.open("wave32.html", "#tiled")
    for block in (32, 33, 65, 1000):
        agrees_with_the_settings_file("wave32.o", "tiled", block)


def a_size_may_be_typed_stepped_or_clicked():
    browser.open("pass.html", "#tiled")
    expect(tried(), "")
    right = tried("1024")
    for text in (" 1024 ", "1,024", "32x32", "32 × 32", "16*16*4", "dim3(32, 32)", "[16, 16, 4]"):
        expect(tried(text), right, text)
    tried("100")
    for key, size in (("ArrowUp", 128), ("ArrowUp", 192), ("ArrowDown", 128), ("ArrowDown", 64), ("ArrowDown", 64)):
        browser.press(key)
        assert f"blocks of {size}," in tried(), (size, tried())
    browser.click(".bar:nth-child(4)")
    expect(
        (browser.each("#block", "e.value"), browser.each(".bar.tried", "e.title")), (["256"], ["256 threads: 4 waves"])
    )
    expect(browser.each("#details h2"), ["tiled"])
    select("crowded")
    assert "blocks of 256," in tried()
    expect(tried(""), "")


def a_bad_size_gets_a_message():
    browser.open("pass.html", "#bounded")
    for message, texts in {
        "Give a whole number": ("many", "-64", "1.5", "1e2", "16x", "2x2x2x2", "1 28", "<img src=x>"),
        "A block has 1 to 1,024 threads": ("0", "16x0", "1025", "2,048", "64x64", "9" * 400, "9" * 400 + "x0"),
        "allows at most 300 threads": ("301", "32x32"),
        "at least 128 threads": ("127",),
    }.items():
        for text in texts:
            assert message in tried(text), (text, tried())
            expect((browser.each("#block", "e.ariaInvalid"), browser.each(".bar.tried, img")), (["true"], []), text)
    tried("128")
    expect(browser.each("#block", "e.ariaInvalid"), ["false"])


def older_reports_and_unknown_gpus_are_shown():
    stored = INPUTS / "report-v1.json"
    command(stored, "--html", "old.html")
    browser.open("old.html")
    for kernel in json.loads(stored.read_text())["kernels"]:
        browser.follow(f"#{kernel['name']}")
        assert f"{kernel['occupancy']['waves']} of 8 waves" in advice()[0][1]
        agrees_with_the_settings_file(stored, kernel["name"], kernel["occupancy"]["max_workgroup_size"])

    (data,) = json.loads(command("binary.o", "--json", "-"))["reports"]
    kernels = [kernel | {"processor": "gfx9999"} for kernel in data["kernels"]]
    kernels[0]["occupancy"] = None
    Path("unknown.json").write_text(json.dumps(data | {"kernels": kernels}))
    command("unknown.json", "--html", "unknown.html")
    browser.open("unknown.html", f"#{kernels[0]['name']}")
    assert "not known for this GPU" in details()
    select(kernels[1]["name"])
    assert advice() and not browser.each("#block")


def the_advice_fits_a_narrow_window():
    browser.resize(320, 900)
    for page, name in (("pass.html", "crowded"), ("pass.html", "unlaunchable"), ("wave32.html", "tiled")):
        browser.open(page, f"#{name}")
        tried("1024")
        expect(browser.clipped(), [], page, name)


PAGES = [("pass.html", "pass.json"), ("binary.html", "binary.o")]
Path("pass.json").write_text(json.dumps(report(MODULE, "-mcpu=gfx90a", parameters="html=pass.html")))
for stem, gpu in (("binary", "gfx90a"), ("wave32", "gfx1100")):
    run("llc", TRIPLE, f"-mcpu={gpu}", "-filetype=obj", "-o", f"{stem}.o", stdin=MODULE)
    command(f"{stem}.o", "--html", f"{stem}.html")
with Browser() as browser:
    for steps in (
        the_advice_is_in_the_words_of_the_table,
        scratch_and_moved_arrays_are_named,
        spills_are_counted_in_the_details,
        a_build_shows_each_file_and_what_cannot_run,
        a_best_case_is_marked,
        a_trial_gives_the_occupancy_of_that_launch,
        a_size_may_be_typed_stepped_or_clicked,
        a_bad_size_gets_a_message,
        older_reports_and_unknown_gpus_are_shown,
        the_advice_fits_a_narrow_window,
    ):
        browser.resize(1440, 900)
        steps()
        expect(browser.complaints(), [], steps.__name__)
