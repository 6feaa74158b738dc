import itertools
import re

from lds_modules import SEEDS, Module
from llvm_tools import opt, run
from lowered import LEFT_TO_THE_BACK_END, for_host, headers, kernel_ids, kernel_sizes

# Prints "kind number number" for each event. A function does its work once under each kernel.
RUNTIME = """
@id = global i32 0
@visited = global [64 x i8] zeroinitializer
@line = constant [10 x i8] c"%c %d %d\\0A\\00"
declare i32 @printf(ptr, ...)
define void @say(i32 %kind, i32 %a, i32 %b) {
  call i32 (ptr, ...) @printf(ptr @line, i32 %kind, i32 %a, i32 %b)
  ret void
}
define i1 @enter(i32 %function) {
  call void @say(i32 69, i32 %function, i32 0)
  %flag = getelementptr i8, ptr @visited, i32 %function
  %old = atomicrmw xchg ptr %flag, i8 1 monotonic
  %first = icmp eq i8 %old, 0
  ret i1 %first
}
define void @leave() {
  call void @say(i32 76, i32 0, i32 0)
  ret void
}
define void @probe(i32 %variable, i32 %address) {
  call void @say(i32 80, i32 %variable, i32 %address)
  ret void
}
define i32 @amdgcn.lds.kernel.id() {
  call void @say(i32 73, i32 0, i32 0)
  %id = load i32, ptr @id
  ret i32 %id
}
"""


def trace(module, lowered):
    ids, main = kernel_ids(lowered), []
    for kernel in module.kernels:
        main += [f"store i32 {ids.get(kernel, 0)}, ptr @id", "store [64 x i8] zeroinitializer, ptr @visited"]
        main += [f"call void @{kernel}()"]
    ir = re.sub(r"^declare .*@(enter|leave|probe|amdgcn\.).*\n", "", for_host(lowered), flags=re.M)
    printed = run("lli", "-O0", stdin=ir + RUNTIME + "define i32 @main() {\n" + "\n".join(main) + "\nret i32 0\n}")
    return [(kind, int(a), int(b)) for kind, a, b in map(str.split, printed.splitlines())]


def check_frame(module, addresses, size):
    spans = []
    for index, seen in addresses.items():
        variable = module.variables[index]
        if variable.size == 0:
            assert seen <= {size, LEFT_TO_THE_BACK_END} and all(a % variable.align == 0 for a in seen), variable
            continue
        (address,) = seen
        assert address % variable.align == 0 and address + variable.size <= size, variable
        spans.append((address, address + variable.size))
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(sorted(spans))), spans


def check(module, lowered):
    sizes, ids, header = kernel_sizes(lowered), kernel_ids(lowered), headers(lowered)
    stack, addresses, probes, reads_id = [], {}, 0, False
    for kind, a, b in trace(module, lowered):
        if kind == "I":
            # A function reads the id at its very top, before it says that it was entered.
            reads_id = True
        elif kind == "E":
            stack.append(module.functions[a])
            if reads_id:
                assert stack[0] in ids and not any("no-lds-kernel-id" in header[name] for name in stack), stack
            reads_id = False
        elif kind == "P":
            addresses.setdefault(a, set()).add(b)
            probes += 1
        elif (kernel := stack.pop()) and not stack:
            check_frame(module, addresses, sizes[kernel])
            addresses = {}
    return probes


probes = 0
for seed in SEEDS:
    module = Module(seed)
    for strategy in ("packed", ("hybrid", "table", "module")[seed % 3]):
        print(f"seed {seed}, {strategy}")
        lowered = opt(f"amdgpu-lower-module-lds<strategy={strategy}>", "-S", stdin=module.ir)
        probes += check(module, lowered)
        # The back end, which lowers once more, accepts the layout and adds at most dynamic LDS's alignment.
        assembly = run("llc", "-O0", "-mcpu=gfx90a", stdin=opt("globaldce", "-S", stdin=lowered))
        declared = dict(re.findall(r"\.amdhsa_kernel (\S+)\s+\.amdhsa_group_segment_fixed_size (\d+)", assembly))
        assert all(size <= int(declared[name]) < size + 32 for name, size in kernel_sizes(lowered).items())
        assert "s_trap" not in assembly
assert probes > 10 * len(SEEDS)
