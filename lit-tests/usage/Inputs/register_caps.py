import re
from pathlib import Path

from advised import advise, command, lines_under
from oracle import expect

# For each kernel: its attributes, the cause, and the words for it.
CAPPED = {
    "plain": ("", "default_workgroup_size", "the default work-group size of 1024 caps it at 128 VGPRs"),
    "bounded": ("BOUND(960)", "launch_bounds", "a launch bound of 960 caps it at 128 VGPRs"),
    "eager": ("BOUND(256) __attribute__((amdgpu_waves_per_eu(5)))", "waves_per_eu", "minimum of 5"),
    "counted": ("BOUND(256) __attribute__((amdgpu_num_vgpr(48)))", "num_vgpr", "amdgpu_num_vgpr caps it at 96"),
    "twice": ("__attribute__((amdgpu_waves_per_eu(5)))", "waves_per_eu", "a minimum of 1 with __launch_bounds__(256)"),
}


def source(attributes):
    kernel = "KERNEL {} {}(float *data, int rounds) {{ crowd<150>(data, rounds); }}\n"
    return "".join(kernel.format(text, name) for name, text in attributes.items())


def remedied(attributes, advice):
    """What a user would make of the words."""
    if bound := re.search(r"__launch_bounds__\((\d+)\)", advice):
        attributes = re.sub(r"BOUND\(\d+\)", "", attributes) + f" BOUND({bound[1]})"
    if "a minimum of 1" in advice:
        attributes = re.sub(r"waves_per_eu\(\d+\)", "waves_per_eu(1)", attributes)
    if "removing that" in advice:
        attributes = re.sub(r"__attribute__\(\(amdgpu_num_vgpr\(\d+\)\)\)", "", attributes)
    return attributes


before, remedies = advise(source({name: case[0] for name, case in CAPPED.items()})), {}
from_binary = command("report", "k.co")
for name, (attributes, cause, words) in CAPPED.items():
    kernel, (advice,) = before.kernels[name], before.lines(name, "Spills")
    assert kernel["spills"]["vgprs"] > 0 and words in advice, (name, advice)
    expect(kernel["occupancy"]["register_cap"]["cause"], cause, name)
    assert not re.search(r"free \d+ [VS]GPR", kernel["occupancy"]["advice"]), kernel["occupancy"]["advice"]
    remedies[name] = remedied(attributes, advice)
    # A binary records the work-group size, and no other attribute.
    (same,) = lines_under(from_binary, name, "Spills")
    assert same == advice if "__attribute__" not in attributes else "look for a waves-per-eu minimum" in same, same
assert not re.search(r"free \d+ [VS]GPR", before.said + from_binary)
for name, kernel in advise(source(remedies)).kernels.items():
    assert kernel["spills"]["vgprs"] == 0 and "register_cap" not in kernel["occupancy"], (name, remedies[name])

# A known launch is the bound to give, and needs no condition.
Path("512.toml").write_text('[[kernel]]\nmatch = "*"\nblock = 512\n')
(advice,) = advise(source({"plain": ""}), parameters="config=512.toml").lines("plain", "Spills")
cost = re.search(r"__\(512\) lifts the cap to 256; that costs waves: likely (\d) instead of 4$", advice)
after = advise(source({"plain": remedied("", advice)}), parameters="config=512.toml").kernels["plain"]
expect((after["spills"]["vgprs"], after["occupancy"]["waves"]), (0, int(cost[1])), advice)

# No bound is below a known launch: of the kernel, or of another that calls the same function.
SHARED = """
APART void callee(float *data, int rounds) { crowd<150>(data, rounds); }
KERNEL small(float *data, int rounds) { callee(data, rounds); }
KERNEL large(float *data, int rounds) { callee(data, rounds); }
"""
LAUNCHES = {
    "full": ("[{block = 64}, {block = [32, 32]}]", None),
    "mixed": ("[{block = 512}, {block = 64}]", 512),
    "partly": ("[{block = 64}, {}]", 256),
    "small": ("[{block = 64}]", 512),
    "large": ("[{block = 512}]", 512),
}
Path("all.toml").write_text("".join(f'[[kernel]]\nmatch = "{k}"\nlaunches = {v[0]}\n' for k, v in LAUNCHES.items()))
known = advise(source(dict.fromkeys(["full", "mixed", "partly"], "")) + SHARED, parameters="config=all.toml")
for name, (_, bound) in LAUNCHES.items():
    (advice,) = known.lines(name, "Spills")
    expect(known.kernels[name]["occupancy"]["register_cap"].get("launch_bound"), bound, advice)
    expect(("smaller blocks of 256" in advice, "if no launch" in advice), (name == "full", name == "partly"), advice)
    assert "waves" in advice, advice

for gpu, cap in [("gfx906", 64), ("gfx1100", 192)]:
    text = source({"plain": "{}"}).replace("<150>", "<210>")
    (advice,) = advise(text.replace("{}", ""), gpu=gpu).lines("plain", "Spills")
    assert f"size of 1024 caps it at {cap} VGPRs" in advice, advice
    expect(advise(text.replace("{}", remedied("", advice)), gpu=gpu).kernels["plain"]["spills"]["vgprs"], 0, gpu)

(advice,) = advise(source({"huge": "BOUND(64)"}).replace("<150>", "<270>"), gpu="gfx906").lines("huge", "Spills")
assert "no bound lifts" in advice, advice

CALLER = """
APART void callee(float *data, int rounds) { crowd<150>(data, rounds); }
KERNEL LIMIT caller(float *data, int rounds) { callee(data, rounds); }
"""
(advice,) = advise(CALLER, "-DLIMIT=").lines("caller", "Spills")
# On LLVM 19 it also overflows into AGPRs.
assert re.match("a callee spills(, and overflows .*,)? because the default.* on every kernel that calls it", advice), (
    advice
)
expect(advise(CALLER, f"-DLIMIT={remedied('', advice)}").lines("caller", "Spills"), [])

# The pointer call is charged for `callee`, which only a small block may call.
CHARGED = CALLER + "KERNEL BOUND(THREADS) charged(void (*pointer)()) { pointer(); }\n"
charged = advise(CHARGED, "-DLIMIT=BOUND(64)", "-DTHREADS=1024")
(warning,) = [found for found in charged.kernels["charged"]["findings"] if found["kind"] == "cannot_launch"]
fits = charged.kernels["charged"]["occupancy"]["largest_block"]
assert warning["severity"] == "warning" and f"__launch_bounds__({fits})" in warning["message"], warning
assert "charged for the registers of callee" in warning["message"] and "warning: " in charged.said, charged.said
(same,) = lines_under(command("report", "k.co"), "charged", "WARNING")
assert warning["message"].startswith(same.removesuffix(" [cannot-launch]")), same
assert "will fail" not in advise(CHARGED, "-DLIMIT=BOUND(64)", f"-DTHREADS={fits}").said
