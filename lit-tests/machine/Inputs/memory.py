import operator
import random
import struct

from machine import GPUS, Build, write

dice = random.Random(3)
LANES = range(64)

# Each lane's own 16 bytes in each memory, by its own kind of pointer and by a flat one whose origin is hidden.
PLACES = {
    "global": ("ptr addrspace(1)", "getelementptr [16 x i8], ptr addrspace(1) %spare, i32 %lane"),
    "lds": ("ptr addrspace(3)", "getelementptr [16 x i8], ptr addrspace(3) @shared, i32 %lane"),
    "stack": ("ptr addrspace(5)", "alloca [16 x i8], align 16, addrspace(5)"),
}


def kernel(name, place, is_flat, body):
    """In the body, CELL is the place, and IN and OUT are this lane's 16 bytes of the two buffers."""
    pointer, address = PLACES[place]
    body = body.replace("CELL", "ptr %flat" if is_flat else f"{pointer} %cell")
    body = body.replace("IN", "ptr addrspace(1) %from").replace("OUT", "ptr addrspace(1) %to")
    hide = f'%cast = addrspacecast {pointer} %cell to ptr\n%flat = call ptr asm "", "=v,0"(ptr %cast)' * is_flat
    return f"""
define amdgpu_kernel void @{name}(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(1) %spare) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %cell = {address}
  %from = getelementptr [16 x i8], ptr addrspace(1) %in, i32 %lane
  %to = getelementptr [16 x i8], ptr addrspace(1) %out, i32 %lane
  {hide}
  {body}
  ret void
}}"""


def moves():
    """Bodies, each with the output that a lane's input must give."""
    for ty, size in [("i32", 4), ("i64", 8), ("<3 x i32>", 12), ("<4 x i32>", 16)]:
        body = f"%a = load {ty}, IN\nstore volatile {ty} %a, CELL\n%b = load volatile {ty}, CELL\nstore {ty} %b, OUT"
        yield body, lambda data, size=size: data[:size]
    for ty, format in [("i8", "b"), ("i16", "h"), ("i8", "B"), ("i16", "H")]:
        shift = 16 * format.islower()
        body = f"""%a = load volatile i32, IN\n%high = lshr i32 %a, {shift}\n%cut = trunc i32 %high to {ty}
            store volatile {ty} %cut, CELL\n%b = load volatile {ty}, CELL
            %c = {"sext" if format.islower() else "zext"} {ty} %b to i32\nstore i32 %c, OUT"""
        yield body, lambda data, f=format, at=shift // 8: struct.pack("i", *struct.unpack_from(f, data, at))


def atomics():
    integer = {"add": operator.add, "sub": operator.sub, "and": operator.and_, "or": operator.or_, "xor": operator.xor}
    integer |= {"xchg": lambda _, new: new, "umin": min, "umax": max, "min": min, "max": max}
    integer |= {"cmpxchg": lambda old, new: new if old % 2 else old}
    for ty, size in [("i32", 4), ("i64", 8)]:
        for name, update in integer.items():
            operation = f'%old = atomicrmw {name} CELL, {ty} %b syncscope("agent") monotonic'
            if name == "cmpxchg":
                operation = f"""%odd = or {ty} %a, 1\n%both = cmpxchg CELL, {ty} %odd, {ty} %b seq_cst seq_cst
                    %old = extractvalue {{{ty}, i1}} %both, 0"""

            def wanted(data, size=size, update=update, signed=name in ("min", "max")):
                old, new = (int.from_bytes(data[at : at + size], "little", signed=signed) for at in (0, size))
                return data[:size] + (update(old, new) % 256**size).to_bytes(size, "little")

            yield atomic(ty, operation), wanted
    for ty, format in [("float", "ff"), ("double", "dd")]:
        operation = (
            f'%old = atomicrmw fadd CELL, {ty} %b syncscope("agent") monotonic, !amdgpu.no.fine.grained.memory !{{}}'
        )
        yield (
            atomic(ty, operation),
            lambda data, f=format: struct.pack(f, *[(x := struct.unpack_from(f, data))[0], sum(x)]),
        )


def atomic(ty, operation):
    """Gives the old value and the new one."""
    pair = f"<2 x {ty}>"
    return f"""%pair = load {pair}, IN\n%a = extractelement {pair} %pair, i32 0\n%b = extractelement {pair} %pair, i32 1
        store volatile {ty} %a, CELL\n{operation}\n%new = load volatile {ty}, CELL
        %half = insertelement {pair} poison, {ty} %old, i32 0\n%whole = insertelement {pair} %half, {ty} %new, i32 1
        store {pair} %whole, OUT"""


def rows(arrange, size):
    """The lane that each lane takes from, when each run of lanes is rearranged alike."""
    return [lane for start in range(0, 64, size) for lane in arrange(list(range(start, start + size)))]


def lane_moves():
    """Calls on %a, each with the lane that every lane takes from. None keeps -1, and "zero" gives 0."""
    dpp = "@llvm.amdgcn.update.dpp.i32(i32 -1, i32 %a, i32 {}, i32 {}, i32 {}, i1 {})".format
    yield dpp(0b00_01_10_11, 15, 15, 0), rows(reversed, 4)
    yield dpp(0x103, 15, 15, 0), rows(lambda row: row[3:] + [None] * 3, 16)
    yield dpp(0x112, 15, 15, 1), rows(lambda row: ["zero"] * 2 + row[:-2], 16)
    yield dpp(0x125, 15, 15, 0), rows(lambda row: row[-5:] + row[:-5], 16)
    yield dpp(0x130, 15, 15, 0), [*LANES[1:], None]
    yield dpp(0x134, 15, 15, 0), [*LANES[1:], 0]
    yield dpp(0x138, 15, 15, 0), [None, *LANES[:-1]]
    yield dpp(0x13C, 15, 15, 0), [63, *LANES[:-1]]
    yield dpp(0x142, 0b1010, 15, 0), [None] * 16 + [15] * 16 + [None] * 16 + [47] * 16
    yield dpp(0x143, 0b1100, 0b0001, 0), [None] * 32 + ([31] * 4 + [None] * 12) * 2
    yield "@llvm.amdgcn.ds.bpermute(i32 %twelve, i32 %a)", [3 * lane % 64 for lane in LANES]
    yield "@llvm.amdgcn.readlane.i32(i32 %a, i32 41)", [41] * 64


TESTS = [(place, is_flat, *move) for place in PLACES for is_flat in (False, True) for move in moves()]
TESTS += [(*place, *atomic) for place in [("global", False), ("lds", False), ("lds", True)] for atomic in atomics()]
SHUFFLES = list(lane_moves())
ir = 'target triple = "amdgcn-amd-amdhsa"\n@shared = internal addrspace(3) global [1024 x i8] poison, align 16'
ir += "".join(kernel(f"k{number}", *test[:3]) for number, test in enumerate(TESTS))
for number, (call, _) in enumerate(SHUFFLES):
    body = f"%a = add i32 %lane, 100\n%twelve = mul i32 %lane, 12\n%b = call i32 {call}\nstore i32 %b, OUT"
    ir += kernel(f"s{number}", "global", False, body)
source = write(ir, ".ll")

# Each word is also a modest float, and each pair of them a modest double.
DATA = [b"".join(struct.pack("f", dice.uniform(-9, 9)) for _ in range(4)) for _ in LANES]
for name in GPUS:
    gpu = Build(name).load(source)
    data, spare = gpu.array(b"".join(DATA), "B"), gpu.array(1024, "B")
    for number, (place, is_flat, body, wanted) in enumerate(TESTS):
        gpu.launch(f"k{number}", data, out := gpu.array(1024, "B"), spare, threads=64)
        assert out.read() == [byte for row in DATA for byte in [*wanted(row), *[None] * 16][:16]], (
            place,
            is_flat,
            body,
        )
    for number, (call, sources) in enumerate(SHUFFLES):
        gpu.launch(f"s{number}", data, out := gpu.array(256), spare, threads=64)
        assert out.read()[::4] == [
            {None: -1, "zero": 0}.get(lane) if lane not in LANES else lane + 100 for lane in sources
        ], call
