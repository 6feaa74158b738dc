from pathlib import Path

from launched import LINK, SOURCE, counts, launched, plain, take, with_flags
from llvm_tools import BINDIR

NEW, RDC = "--offload-new-driver", "-fgpu-rdc"
IS_STAND_IN = Path(BINDIR, "stand-in").exists()


def compare(*arguments, outputs=("k.o",), is_host_cached=True, is_planned=True):
    results = []
    for way in launched, launched, with_flags:
        done = way("-cuid=test", *arguments)
        results.append([done.errors, *map(take, outputs)])
        assert None not in results[-1], arguments
    assert results[0] == results[1] == results[2], (arguments, [result[0] for result in results])
    found = counts()
    assert (found["host_hits"] > 0) == is_host_cached, (arguments, found)
    assert any("side by side" in reason for reason in found["fallbacks"]) != is_planned, (arguments, found)


Path("k.hip").write_text(SOURCE)
Path("host only.hip").write_text("int nothing() { return 0; }\n")
Path("c.c").write_text("int in_c(void) { return 1; }\n")

for flags in [
    ["-O0", "-g"],
    ["-O2", "--offload-arch=gfx1100", "--offload-arch=gfx906"],
    ["-O2", "-g", "-ffunction-sections", "-fdata-sections", "-mcmodel=medium"],
    ["-O2", RDC],
    ["-O2", NEW, "--offload-arch=gfx906"],
    ["-O2", NEW, RDC],
    ["-O2", "-foffload-lto"],
]:
    compare("-c", "k.hip", *flags)
compare("-c", "-O2", "k.hip", "host only.hip", "-xc", "c.c", outputs=["k.o", "host only.o", "c.o"])
compare("-c", "-O2", "k.hip", "--offload-device-only", "-o", "k.co", outputs=["k.co"], is_host_cached=False)
compare("-c", "-O2", "k.hip", "-flto", is_host_cached=False)
compare("-O2", "k.hip", *LINK, "-o", "k.so", outputs=["k.so"])

if not IS_STAND_IN:
    compare("-c", "-O2", "k.hip", "--offload-compress")
    compare("-c", "-O2", "k.hip", "-g", "-gz", is_host_cached=False)
    compare("-c", "-O2", "k.hip", "-Xarch_host", "-fsanitize=address", is_host_cached=False)
    compare("-c", "-O2", "k.hip", "-g", "-Xarch_host", "-gsplit-dwarf", outputs=["k.o", "k.dwo"], is_host_cached=False)
    compare("-c", "-O2", "k.hip", "--serialize-diagnostics", "k.dia", is_host_cached=False, is_planned=False)
    compare("-O2", "k.hip", RDC, *LINK, "-o", "k.so", outputs=["k.so"])

    # More than the placeholder is in its section, so the host's half is compiled again. It still speaks once.
    Path("own.hip").write_text(f'{SOURCE}extern const int own [[gnu::section(".hip_fatbin")]] = 1;\n#warning said\n')
    compare("-c", "own.hip", outputs=["own.o"])

    # The driver's own flag for listing its jobs is not recorded.
    recorded = ["-c", "k.hip", "-cuid=test", "-g", "-grecord-command-line", "-frecord-command-line"]
    launched(*recorded)
    assert b"-###" not in take("k.o")

# A link of relocatable code gets the plugin and its settings, and names its report after the program.
for driver, gpus in ([], ["--offload-arch=gfx906"]), ([NEW], []):
    launched("-c", "-O2", RDC, "k.hip", *driver, *gpus)
    counts()
    link = ["-O2", RDC, "k.o", *driver, *gpus, *LINK, "-o", "k.so"]
    compare(*link, outputs=["k.so"], is_host_cached=False)
    launched(*link, "-fplugin-arg-amdgpu-rs-passes=amdgpu-resource-usage<json=r.json>", "-Qunused-arguments")
    assert take("r-k.so-gfx90a.json") and bool(take("r-k.so-gfx906.json")) == bool(gpus), (driver, gpus)
    assert take("k.so")
    failed = launched(*link, passes="amdgpu-resource-usage<max-vgprs=1>", may_fail=True)
    assert failed.status == 1 and "max-vgprs" in failed.errors and not take("k.so"), failed
    # So it does where the driver runs the jobs. A failed wrapper leaves its temporary files.
    failed = launched(*link, "-v", passes="amdgpu-resource-usage<max-vgprs=1>", may_fail=True, TMPDIR=Path.cwd())
    assert failed.status == 1 and "max-vgprs" in failed.errors, failed

# With the same command in two checkouts, the names of static kernels differ, and stay from one build to the next.
for checkout in "a", "b":
    Path(checkout).mkdir()
    Path(checkout, "k.hip").write_text(
        SOURCE.replace("\nvoid *", "\n[[gnu::weak]] void *").replace("\nint ", "\nstatic int ")
    )
    launched("-c", RDC, "k.hip", cwd=checkout)
    first = take(f"{checkout}/k.o")
    launched("-c", RDC, "k.hip", cwd=checkout)
    assert Path(checkout, "k.o").read_bytes() == first
plain(RDC, "a/k.o", "b/k.o", *LINK, "-o", "both.so")
