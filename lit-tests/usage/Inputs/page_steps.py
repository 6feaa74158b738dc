"""Takes a user's steps through the page, with the mouse, the keys and the address bar."""

import json
import subprocess
from pathlib import Path
from urllib.parse import quote

from browser import Browser
from oracle import expect, report

ROWS = "#kernels tbody tr"
LABELS = {
    "_ZN1a3runEv": "a::run",
    "_ZN1b3runEv": "b::run()",
    "_ZN1b3runEi": "b::run(int)",
    "_Z3runv": "run #d12ac63c",
    "_ZN12_GLOBAL__N_13runEv": "run #05d4c8d6",
    "_ZN1x6detail4stepIiEEvv": "x::detail::step<int>",
    "_ZN1y6detail4stepIiEEvv": "y::detail::step<int>",
    "_ZN1y6detail4stepIfEEvv": "y::detail::step<float>",
    "_ZN7physics9integrateEPf": "physics::integrate",
    "_Z4tileILi16EEvv": "tile<16>",
}
OPERATORS = {
    "_Z16apply_operator_xPf": "apply_operator_x",
    "_Z14apply_operatorv": "apply_operator",
    "_Z10operator_yv": "operator_y",
    "_ZN9operators5blendEv": "operators::blend",
    "_Z4foldI12sum_operatorEvv": "fold<sum_operator>",
    "_ZN3SumclEi": "Sum::operator()",
    "_ZN3MaxclEi": "Max::operator()",
    "_ZN3MaxltEi": "Max::operator<",
    "my_operator_z": "my_operator_z",
}
ODD = ["a&b=c", "50%", "%41", "x#y?z", "two words", "größe+1", "'q\"<`>", "__proto__"]
PATH = "/home/someone/" + "a_folder_with_a_long_name/" * 6 + "x" * 90 + ".hip"


def module():
    text = f'source_filename = "{PATH}"\n@{"tile_" * 20} = internal addrspace(3) global [64 x i8] poison\n'
    for index, name in enumerate([*LABELS, *OPERATORS, *ODD, "long" * 40]):
        escaped = "".join(f"\\{byte:02X}" for byte in name.encode())
        text += f"""define amdgpu_kernel void @"{escaped}"() !dbg !{index + 10} {{
  store volatile i8 0, ptr addrspace(3) @{"tile_" * 20}
  call void asm sideeffect "", "~{{v{index * 7 % 60}}}"()
  ret void
}}
!{index + 10} = distinct !DISubprogram(name: "k", file: !1, line: 7, type: !3, unit: !0, spFlags: DISPFlagDefinition)
"""
    return f"""{text}!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "{PATH}", directory: "")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = !DISubroutineType(types: !{{}})
"""


def write_build(single):
    """More rows than the table draws at once, and each name in three code objects."""
    sample = single["kernels"][0]
    kernels = [
        sample | {"name": f"k{n:03}", "demangled": f"k{n:03}", "declared": sample["declared"] | {"sgprs": n % 90}}
        for n in range(400)
    ]
    functions = [single["functions"][0], *({**single["functions"][0], "name": k["name"]} for k in kernels)]
    files = [f"/build/{folder}/lib.so" for folder in ("one", "two & a half", "long_" * 30)]
    reports = [single | {"module": file, "kernels": kernels, "functions": functions} for file in files]
    Path("build.json").write_text(json.dumps({"version": 1, "reports": reports}))
    subprocess.run(["amdgpu-rs", "report", "build.json", "--html", "build.html"], check=True)

    arguments = ", ".join(["float const*", "rocsparse_index_base_"] * 6)
    name = "void rocsparse::csrmvn_general_kernel<{}u, 64u, int, long, rocsparse_complex_num<double>>({})"
    kernels = [sample | {"name": f"k{n}", "demangled": name.format(n, arguments), "source": None} for n in range(40)]
    targets = [f"amdgcn-amd-amdhsa--gfx90a:xnack{sign}" for sign in "+-"]
    reports = [single | {"module": "lib.so", "target": it, "kernels": kernels, "functions": []} for it in targets]
    Path("library.json").write_text(json.dumps({"version": 1, "reports": reports}))
    subprocess.run(["amdgpu-rs", "report", "library.json", "--html", "library.html"], check=True)


def labels():
    return browser.each(f"{ROWS} td.name")


def selected():
    """The marked row's label. It must be in view, and the details must be its kernel's."""
    (row,), (view,), (head,) = map(browser.boxes, (f"{ROWS}[aria-current]", "#scroller", "#kernels thead"))
    assert head["bottom"] - 1 <= row["top"] and row["bottom"] <= view["bottom"] + 1, (row, view)
    (label,) = browser.each(f"{ROWS}[aria-current] td.name")
    assert label.startswith(browser.each("#details h2")[0]), label
    return label


def choose(label):
    browser.click(f"{ROWS}:nth-child({labels().index(label) + 1}) td.name")


def address():
    return browser.evaluate("location.hash")


def back_and_forward_retrace_the_selections():
    browser.open("one.html")
    visited = [selected(), "a::run", "50%", "b::run()"]
    for label in visited[1:]:
        choose(label)
        choose(label)
    for step, labels_seen in ((-1, visited[-2::-1]), (1, visited[1:])):
        for label in labels_seen:
            browser.go(step)
            expect(selected(), label)

    # Rows that the keys only passed through are one step.
    browser.press("ArrowUp")
    browser.press("ArrowUp", repeats=2)
    reached = selected()
    browser.go(-1)
    expect(selected(), "b::run()")
    browser.go(1)
    expect(selected(), reached)


def the_address_follows_the_filter():
    browser.open("one.html")
    choose("a::run")
    browser.click("#filter")
    for letter in "integ":
        browser.type(letter)
    expect((selected(), address()), ("physics::integrate", "#_ZN7physics9integrateEPf"))
    browser.go(-1)
    expect(selected(), "a::run")

    for name in ODD:
        browser.fill("#filter", name)
        copied = address()
        browser.open("one.html", copied)
        # As a pattern, a name with `?` could select others, so it has a tag.
        expect(selected(), name + " #c51df99e" * ("?" in name), copied)

    browser.open("build.html")
    browser.fill("#filter", "k399 half")
    label = selected()
    assert "two & a half" in label
    browser.open("build.html", address())
    expect(selected(), label)


def a_link_to_a_missing_kernel_says_so():
    def is_refused(name):
        (message,) = browser.each("#details [role=alert]")
        assert f"no kernel {name}" in message, message
        assert browser.boxes("#details [role=alert]")[0]["bottom"] <= browser.evaluate("innerHeight") + 1
        assert labels() and not browser.each(f"{ROWS}[aria-current], #details h2, #details img")

    browser.resize(400, 600)
    browser.open("one.html", "#gone")
    is_refused("gone")
    browser.screenshot("missing.png")
    choose(LABELS["_Z3runv"])
    for fragment, name in (("%E0%A4%", "%E0%A4%"), (quote("<img src=x>"), "<img src=x>"), ("constructor",) * 2):
        browser.follow(f"#{fragment}")
        is_refused(name)
    browser.press("ArrowDown")
    expect(selected(), labels()[0])
    browser.open("build.html", "#k001&gpu=gfx1100")
    is_refused("k001 for gfx1100")
    browser.follow("#k001&file=other.so")
    is_refused("k001 in other.so")


def a_link_to_a_hidden_kernel_shows_its_row():
    browser.open("one.html")
    browser.fill("#filter", "run")
    browser.follow("#_Z3runv")
    expect((selected(), browser.each("#filter", "e.value")), (LABELS["_Z3runv"], ["run"]))
    browser.follow("#my_operator_z")
    expect((selected(), browser.each("#filter", "e.value")), ("my_operator_z", [""]))
    browser.open("build.html")
    browser.fill("#filter", "nothing at all")
    browser.follow("#k398&file=one/lib.so")
    expect(selected(), "k398one/lib.so")


def sorting_keeps_the_selected_row_in_view():
    for page, link, width in (("one.html", "#_Z3runv", 400), ("build.html", "#k179", 1440)):
        browser.resize(width, 600)
        browser.open(page, link)
        label = selected()
        for column in (1, 1, 4, 6, 6):
            browser.click(f"#kernels th:nth-child({column}) button")
            browser.settle()
            expect(selected(), label)


def sorting_shows_the_top_until_a_row_is_chosen():
    browser.open("build.html")
    for right in "89", "0":
        browser.click("#kernels th:nth-child(6) button")
        browser.settle()
        expect((browser.each("#scroller", "e.scrollTop"), selected()), ([0], labels()[0]))
        expect(browser.each(f"{ROWS}:first-child td:nth-child(6)")[0].split()[0], right)


def a_pasted_name_finds_its_kernel():
    browser.open("one.html")
    for name, label in LABELS.items():
        browser.follow(f"#{name}")
        for text in [label, *browser.each("#details > p.code")]:
            browser.fill("#filter", "apply")
            browser.fill("#filter", text)
            expect((selected()[: len(label)], address()), (label, f"#{name}"), text)
    browser.open("library.html")
    label, shortened = browser.each("#details h2 + p")[0], browser.each(f"{ROWS} td.name > div:first-child")[0]
    assert label.startswith("void ") and label.endswith("…"), label
    for text in label, shortened:
        browser.fill("#filter", text)
        assert labels(), text


def a_link_may_leave_out_the_features_of_its_gpu():
    for gpu, right in ("gfx90a", "gfx90a:xnack+"), ("gfx90a:xnack-", "gfx90a:xnack-"), ("gfx90", None):
        browser.open("library.html", f"#k7&gpu={quote(gpu)}")
        expect(browser.each(f"{ROWS}[aria-current] td:last-child"), [right] if right else [], gpu)


def a_library_has_readable_names_on_a_laptop():
    browser.resize(1280, 800)
    browser.open("library.html")
    browser.screenshot("library.png")
    (view,) = browser.boxes("#scroller")
    assert min(box["width"] for box in browser.boxes(f"{ROWS} td.name")) > 500
    assert sum(row["bottom"] <= view["bottom"] for row in browser.boxes(ROWS)) >= 10
    columns = [
        [round(box["right"]) for box in browser.boxes(cells)[1:]] for cells in ("th[scope]", f"{ROWS}:first-child td")
    ]
    expect(*columns)
    browser.press("ArrowDown", repeats=30)
    selected()
    assert abs(browser.boxes("#kernels thead")[0]["top"] - view["top"]) < 1, "the headings scroll away"
    expect(browser.clipped(), [])


def the_filter_matches_what_is_shown():
    browser.open("one.html")
    for word, right in {
        "16": ["tile<16>"],
        "3": [],
        "zn": [],
        "pf": [],
        "ev": [],
        "void": [],
        "B::RUN int": ["b::run(int)"],
        "_ZN1a3runEv": ["a::run"],
        "physics": ["physics::integrate"],
        "float* physics": ["physics::integrate…::integrate(float*)"],
    }.items():
        browser.fill("#filter", word)
        expect(labels(), right, word)
    browser.open("build.html")
    for word, count in (("90", 12), ("fx", 0), ("gfx90a", 1200), ("one/lib.so", 400)):
        browser.fill("#filter", word)
        expect(browser.each("#shown"), [f"{count:,} of 1,200 kernels"], word)


def has_labels(right):
    browser.open("one.html")
    expect(len(set(labels())), len(labels()))
    for name, label in right.items():
        browser.follow(f"#{name}")
        expect(selected(), label)


def namesakes_have_labels_of_their_own():
    has_labels(LABELS)


def only_operators_are_named_as_operators():
    has_labels(OPERATORS)


def arrow_keys_move_the_selection():
    browser.open("one.html")
    rows = labels()
    for key, index in (("ArrowUp", 0), ("ArrowDown", 1), ("ArrowDown", 2), ("End", -1), ("ArrowDown", -1), ("Home", 0)):
        browser.press(key)
        expect(selected(), rows[index], key)
    browser.fill("#filter", "ste")
    rows = labels()
    browser.press("ArrowDown")
    expect(selected(), rows[1])
    browser.type("p")
    expect((selected(), browser.each("#filter", "e.value")), (rows[1], ["step"]))
    browser.click("#kernels th:nth-child(1) button")
    browser.press("ArrowUp", repeats=2)
    expect(selected(), labels()[0])

    browser.open("build.html")
    first = selected()
    browser.press("ArrowDown")
    assert selected() != first
    browser.press("End")
    assert selected().startswith("k399")
    browser.press("Home")
    expect(selected(), first)


def nothing_is_clipped():
    for page, link in (("one.html", "#" + "long" * 40), ("build.html", "#k001")):
        browser.open(page, link)
        browser.click("#details h2")
        assert PATH in browser.each("#details")[0]
        for width in (1440, 1200, 800, 320):
            browser.resize(width, 900)
            browser.screenshot(f"{page}-{width}.png")
            expect(browser.clipped(), [], page, width)
            selected()


write_build(report(module(), "-mcpu=gfx90a", parameters="html=one.html"))
with Browser() as browser:
    for steps in (
        back_and_forward_retrace_the_selections,
        the_address_follows_the_filter,
        a_link_to_a_missing_kernel_says_so,
        a_link_to_a_hidden_kernel_shows_its_row,
        sorting_keeps_the_selected_row_in_view,
        sorting_shows_the_top_until_a_row_is_chosen,
        a_pasted_name_finds_its_kernel,
        a_link_may_leave_out_the_features_of_its_gpu,
        a_library_has_readable_names_on_a_laptop,
        the_filter_matches_what_is_shown,
        namesakes_have_labels_of_their_own,
        only_operators_are_named_as_operators,
        arrow_keys_move_the_selection,
        nothing_is_clipped,
    ):
        browser.resize(1440, 700)
        steps()
        expect(browser.complaints(), [], steps.__name__)
