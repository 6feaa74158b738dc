from cached import entries, hip

SOURCE = """
DEVICE __attribute__((noinline, warning("do not call this"))) void shunned() { asm volatile(""); }
static DEVICE __attribute__((noinline)) void common(int *p) {
  asm volatile("s_nop 0\\n.warning \\"from the assembler\\"");
}
KERNEL a(int *p) { common(p); }
KERNEL b(int *p) {
  common(p);
  shunned();
}
KERNEL c(int *p, int n) {
  volatile int frame[100];
#pragma clang loop unroll(full)
  while (p[n]) frame[n++] = 1;
}
"""
FLAGS = ["-c", "-Wframe-larger-than=64"]


def messages(done):
    return sorted(line for line in done.errors.splitlines() if "warning" in line or "error" in line or "remark" in line)


def like_uncut(source, *flags):
    cached, uncut = [
        hip(source, *FLAGS, *flags, cache=cache, remarks=False, may_fail=True) for cache in ("cache", None)
    ]
    assert (cached.status, messages(cached)) == (uncut.status, messages(uncut)), (cached.errors, uncut.errors)
    return cached


cold = like_uncut(SOURCE)
for words in ["do not call this", "warning: from the assembler", "loop not unrolled", "stack frame size"]:
    assert words in cold.errors, words
stored = entries()
assert like_uncut(SOURCE).errors == cold.errors

# On a hit, lines and flags are the current ones.
assert like_uncut("\n\n// moved\n" + SOURCE).errors != cold.errors
assert "assembler" not in like_uncut(SOURCE, "-Wno-inline-asm").errors
assert like_uncut(SOURCE, "-Werror").status == 1
assert entries() == stored
assert like_uncut(SOURCE, "-w").errors == ""

for _ in "cold", "warm":
    assert like_uncut(SOURCE, "-Rpass=amdgpu-lower", "-gline-tables-only").status == 0
    remarks = hip(SOURCE, *FLAGS, "-Rpass-analysis=kernel-resource-usage")
    assert [remarks.errors.count(f"Function Name: {kernel} ") for kernel in "abc"] == [1, 1, 1], remarks.errors
assert remarks.misses == 0
assert "Function Name" not in hip(SOURCE, *FLAGS).errors

for failing in ['asm volatile("nonsense");', "static SHARED volatile int all[20000]; all[*p] = 1;"]:
    stored = entries()
    assert like_uncut(SOURCE + f"KERNEL d(int *p) {{ {failing} }}").status == 1
    assert entries() == stored
