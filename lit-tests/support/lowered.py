"""Reads lowered IR, and turns it into IR that runs on the host."""

import re

LDS_GLOBAL = re.compile(r"^(@[\w.]+) = .*addrspace\(3\) (?:global|constant) .*\n", re.M)
LEFT_TO_THE_BACK_END = 1 << 20


def first_numbers(ir):
    return {node: int(number) for node, number in re.findall(r"^(!\d+) = !\{i32 (\d+)", ir, re.M)}


def headers(ir):
    """Each defined function's first line, with its attribute group written out."""
    groups = dict(re.findall(r"^attributes (#\d+) = (.*)", ir, re.M))
    lines = re.finditer(r"^define [^@]*@([\w.]+)\(.*", ir, re.M)
    return {line[1]: re.sub(r"#\d+", lambda group: groups[group[0]], line[0]) for line in lines}


def kernel_sizes(ir):
    kernels = {name: header for name, header in headers(ir).items() if "amdgpu_kernel" in header}
    return {name: int((re.findall(r'lds-size"="(\d+)', header) or [0])[0]) for name, header in kernels.items()}


def kernel_ids(ir):
    numbers = first_numbers(ir)
    nodes = {name: re.findall(r"kernel\.id (!\d+)", header) for name, header in headers(ir).items()}
    return {name: numbers[node[0]] for name, node in nodes.items() if node}


def look_ups(ir):
    return len(re.findall(r"= getelementptr .*lds\.offset\.table", ir))


def for_host(ir):
    """LDS symbols become their addresses, and each llvm.amdgcn.X becomes an ordinary amdgcn.X."""
    numbers, addresses = first_numbers(ir), {}
    for line in LDS_GLOBAL.finditer(ir):
        node = re.search(r"!absolute_symbol (!\d+)", line[0])
        addresses[line[1]] = f"inttoptr (i32 {numbers[node[1]] if node else LEFT_TO_THE_BACK_END} to ptr addrspace(3))"
    ir = LDS_GLOBAL.sub("", ir)
    ir = re.sub(r"^(target .*|@llvm\.compiler\.used.*|.*\"ExplicitUse\".*)\n", "", ir, flags=re.M)
    ir = re.sub(r"@[\w.]+", lambda name: addresses.get(name[0], name[0]), ir)
    ir = re.sub(r"\b(amdgpu_kernel|inbounds|nuw|immarg) ?", "", ir).replace("@llvm.amdgcn.", "@amdgcn.")
    # What LLVM knows of its intrinsics does not hold for their stand-ins.
    return re.sub(r"^(declare .*\)) #\d+$", r"\1", ir, flags=re.M)
