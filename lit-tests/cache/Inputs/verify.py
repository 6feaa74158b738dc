from cached import hip


def build(value, *flags, **options):
    """The injected fault leaves a unit's IR out of its key."""
    source = f"__attribute__((global)) void scale(int *p) {{ *p *= {value}; }}"
    return hip(source, *flags, TEST_FAULT="stale-key", **options)


for flags in [], ["-fgpu-rdc", "-emit-llvm", "-c"]:
    old = build(3, *flags)
    assert build(3, *flags).counts == (2, 0)
    assert build(5, *flags, CACHE_VERIFY=0).bytes == old.bytes
    for _ in range(2):
        failed = build(5, *flags, may_fail=True)
        assert failed.status == 1 and not failed.output.exists()
        assert "the unit of 'scale(int*)' differs from a new compile: that gives other code" in failed.errors
