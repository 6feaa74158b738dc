"""Each expression runs on the vector unit and on the scalar unit, and is folded by opt, for the same operands."""

import math
import random
import re
import struct

from llvm_tools import run
from machine import GPUS, Build, write

CASES = 32
WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "float": 32, "double": 64, "<2 x i16>": 32, "<2 x float>": 64}


def each(template, names):
    return [template.replace("_", name) for name in names.split()]


def call(names, *arguments):
    return each(f"call T @llvm._({', '.join(f'T {argument}' for argument in arguments)})", names)


# Steps are separated by `;`, and %1 is the first one's result. T is the type of %a, %b and %c, and MASK its width - 1.
INTEGER = [
    *each("_ T %a, %b", "add sub mul and or xor udiv sdiv urem srem"),
    *each("and T %b, MASK; _ T %a, %1", "shl lshr ashr"),
    *each("icmp _ T %a, %b; select i1 %1, T %c, T 5", "eq ne ult ule ugt uge slt sle sgt sge"),
    *call("smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat", "%a", "%b"),
    *call("ctpop bitreverse", "%a"),
    *call("fshl fshr", "%a", "%b", "%c"),
    *each("call T @llvm._(T %a, i1 false)", "ctlz cttz abs"),
    *each("xor T %b, -1; _ T %a, %1", "and or xor"),
    *each("_ T %a, %b; xor T %1, -1", "and or"),
    *each("_ T %a, %b; add T %1, %c", "add mul xor"),
    *each("_ T %a, %b; or T %1, %c", "and or"),
    *each("_ T %a, 100", "add mul sdiv udiv"),
    "sub T 100, %a",
    "xor T %a, -1",
]
WORD = [
    *call("bswap", "%a"),
    *each("shl T %a, _; add T %1, %b", "1 2 3 4"),
    "shl T %a, 7; or T %1, %b",
    "add T %a, %b; shl T %1, 3",
    "lshr T %a, 5; and T %1, 1023",
    "shl T %a, 9; ashr T %1, 20",
    "xor T %b, %c; and T %a, %1; xor T %2, %c",
    "and T %b, MASK; shl T 1, %1; add T %2, -1; and T %a, %3",
    "and T %a, 15; and T %b, 15; shl T 1, %1; add T %3, -1; shl T %4, %2",
    *each("trunc T %a to _; sext _ %1 to T", "i8 i16"),
    *each("_ T %a, 8; _ T %b, 8; mul T %1, %2", "lshr ashr"),
    *each("_ T %a, 8; _ T %b, 8; mul T %1, %2; add T %3, %c", "lshr ashr"),
    *each("lshr T %a, 16; and T %b, 255; _ T %1, %2", "add mul or"),
    "ashr T %a, 24; lshr T %b, 16; sub T %1, %2; shl T %3, 16",
    *each("icmp _ T %a, %b; zext i1 %1 to T; add T %2, %c", "ult sgt"),
    *each("icmp _ T %a, %b; zext i1 %1 to T; sub T %c, %2", "ult"),
    *each("icmp _ T %a, 1000; select i1 %1, T %b, T %c", "eq ult sgt"),
    *each("and T %a, 64; icmp _ T %1, 0; select i1 %2, T %b, T %c", "eq ne"),
    *each("call T @llvm._(T %a, T %b); call T @llvm._(T %1, T %c)", "smin smax umin umax"),
    *each("call T @llvm._max(T %a, T 3); call T @llvm._min(T %1, T 60)", "s u"),
    *each("_ T %a to float; bitcast float %1 to i32; zext i32 %2 to i64", "sitofp uitofp"),
    *each("_ T %a to double; bitcast double %1 to i64", "sitofp uitofp"),
    *each(
        "lshr T %a, _; and T %1, 255; uitofp T %2 to float; bitcast float %3 to i32; zext i32 %4 to i64", "0 8 16 24"
    ),
]
WIDENING = [
    *each("_ T %a to i64; _ T %b to i64; mul i64 %1, %2; add i64 %3, %wide", "sext zext"),
    *each("_ T %a to i64; _ T %b to i64; mul i64 %1, %2; lshr i64 %3, 32", "sext zext"),
    "lshr T %a, 8; lshr T %b, 8; zext T %1 to i64; zext T %2 to i64; mul i64 %3, %4",
    "ashr T %a, 8; ashr T %b, 8; sext T %1 to i64; sext T %2 to i64; mul i64 %3, %4",
]
PAIRS = [*each("_ T %a, %b", "add sub mul"), *call("smin umax", "%a", "%b"), "mul T %a, %b; add T %1, %c"]
PAIRS += each("shufflevector T %a, T %b, <2 x i32> <i32 _, i32 2>", "0 1")
FLOAT_PAIRS = [*each("_ T %a, %b", "fadd fsub fmul"), *call("fma", "%a", "%b", "%c")]
FLOAT = [
    *FLOAT_PAIRS,
    "fdiv T %a, %b",
    *each("_ T %a, 4.0", "fadd fmul"),
    *each("_ T %a, 1000.0", "fadd fmul"),
    *call("fma", "%a", "1000.0", "%c"),
    *call("fma", "%a", "%b", "1000.0"),
    *call("minnum maxnum copysign", "%a", "%b"),
    *call("fabs trunc floor ceil rint round sqrt", "%a"),
    "call T @llvm.fabs(T %a); fneg T %1; fmul T %2, %b",
    *each("call T @llvm._(T %a, T %b); call T @llvm._(T %1, T %c)", "minnum maxnum"),
    "fadd T %a, %b; call T @llvm.maxnum(T %1, T 0.0); call T @llvm.minnum(T %2, T 1.0)",
    "trunc i64 %wide to i8; sext i8 %1 to i32; call T @llvm.ldexp(T %a, i32 %2)",
    *each("fcmp _ T %a, %b; select i1 %1, T %c, T 2.0", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"),
    *each("call i1 @llvm.is.fpclass(T %a, i32 _); zext i1 %1 to i64", "682 340 102 408"),
    *each("_ T %a to i32; zext i32 %1 to i64", "fptosi fptoui"),
    *each("_ T %a to i64", "fptosi fptoui"),
]
APPROXIMATE = call("exp2 log2", "%a")
# Opcodes that the back end picks only in larger contexts, each by the expression that it stands for.
RARE = {
    ("i16", "sub T %b, %a"): "v_subrev_u16 $0, $1, $2",
    ("i16", "mul T %b, %c; add T %1, %a"): "v_mad_legacy_u16 $0, $2, $3, $1",
    ("i32", "add T %a, 0"): r"v_accvgpr_write_b32 a0, $1\0Av_accvgpr_mov_b32 a1, a0\0Av_accvgpr_read_b32 $0, a1",
    ("i32", "sub T %a, %b; sub T %b, %a; icmp ugt T %a, %b; select i1 %3, T %1, T %2; add T %4, %c"): (
        "v_sad_u32 $0, $1, $2, $3"
    ),
    ("i32", "sub T %b, %a"): r"v_mov_b32 v8, $1\0Av_mov_b32 v9, $2\0Av_swap_b32 v8, v9\0Av_sub_u32 $0, v8, v9",
    ("float", "fsub T %b, %a"): "v_subrev_f32 $0, $1, $2",
}
EXPRESSIONS = [
    *RARE,
    *((ty, steps) for ty in ("i16", "i32", "i64") for steps in INTEGER),
    *((ty, steps) for ty in ("i32", "i64") for steps in WORD),
    *(("i32", steps) for steps in WIDENING),
    *(("<2 x i16>", steps) for steps in PAIRS),
    *(("<2 x float>", steps) for steps in FLOAT_PAIRS),
    *((ty, steps) for ty in ("float", "double") for steps in FLOAT),
    *(("float", steps) for steps in [*APPROXIMATE, "fpext T %a to double; bitcast double %1 to i64"]),
    ("double", "fptrunc T %a to float; fpext float %1 to T"),
]


def gives_i64(steps):
    return re.search(r"(to i64|^\w+ i64 .*)$", steps.split("; ")[-1])


def function(number, ty, steps, assembly=None):
    """From three i64 to one, so that every expression is fed and read alike."""
    bits = f"i{WIDTHS[ty]}"
    cut, widen = ("bitcast", "bitcast") if bits == "i64" else ("trunc", "zext")
    lines = [f"%{x}.bits = {cut} i64 %{x}.in to {bits}\n%{x} = bitcast {bits} %{x}.bits to {ty}" for x in "abc"]
    lines.append("%wide = bitcast i64 %c.in to i64")
    typed = re.sub(r"\bT\b", ty, steps).replace("MASK", str(WIDTHS[ty] - 1)).split("; ")
    if assembly:
        typed = [f'call {ty} asm "{assembly}", "=v,v,v,v,~{{a0}},~{{a1}},~{{v8}},~{{v9}}"({ty} %a, {ty} %b, {ty} %c)']
    lines += [f"%{index} = {step}" for index, step in enumerate(typed, 1)]
    if gives_i64(steps):
        lines.append(f"ret i64 %{len(typed)}")
    else:
        lines.append(f"%r = bitcast {ty} %{len(typed)} to {bits}\n%out = {widen} {bits} %r to i64\nret i64 %out")
    return "\n".join(
        [f"define internal i64 @e{number}(i64 %a.in, i64 %b.in, i64 %c.in) alwaysinline {{", *lines, "}\n"]
    )


def kernel(number):
    """Thread n computes case n, and so does work-group n."""
    lines = [f"define amdgpu_kernel void @k{number}(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {{"]
    for half, unit in enumerate(("workitem", "workgroup")):
        lines.append(f"%{unit} = call i32 @llvm.amdgcn.{unit}.id.x()")
        for index, x in enumerate("abc"):
            lines.append(f"%{x}{half}.at = getelementptr [3 x i64], ptr addrspace(1) %in, i32 %{unit}, i32 {index}")
            lines.append(f"%{x}{half} = load i64, ptr addrspace(1) %{x}{half}.at")
        lines.append(f"%r{half} = call i64 @e{number}(i64 %a{half}, i64 %b{half}, i64 %c{half})")
        lines.append(f"%to{half} = getelementptr [2 x i64], ptr addrspace(1) %out, i32 %{unit}, i32 {half}")
        lines.append(f"store i64 %r{half}, ptr addrspace(1) %to{half}")
    return "\n".join([*lines, "ret void", "}\n"])


def operand(dice, ty):
    if "float" in ty or ty == "double":
        extremes = [5e-324, 1e-200, 1e300] if ty == "double" else [1e-45, 1e-30, 3e38]
        special = [0.0, 0.5, 1.0, 2.5, math.inf, math.nan, *extremes]
        numbers = [dice.choice([dice.choice(special), dice.random(), 2 ** dice.uniform(-9, 40)]) for _ in range(2)]
        numbers = [dice.choice([number, -number]) for number in numbers]
        return int.from_bytes(struct.pack("dd" if ty == "double" else "ff", *numbers)[:8], "little")
    top = 1 << WIDTHS[ty] - 1
    edge = dice.choice([0, 1, top, top - 1, 1000])
    return dice.choice([edge, -edge, dice.getrandbits(64), dice.getrandbits(dice.randint(1, 64))]) % (1 << 64)


def cases(number, ty):
    dice = random.Random(number)
    rows = [[operand(dice, ty) for _ in range(3)] for _ in range(CASES)]
    return [[a, a if index % 8 == 0 else b, c] for index, (a, b, c) in enumerate(rows)]


def agree(ty, steps, found, folded):
    if "i" in ty or (gives_i64(steps) and "fpext" not in steps):
        return found == folded
    # Floats are compared as text, in which all NaNs are alike.
    format = "d" if ty == "double" or gives_i64(steps) else "ff"
    pairs = zip(*(struct.unpack(format, bits.to_bytes(8, "little")) for bits in (found, folded)))
    slack = 3e-7 * (steps in APPROXIMATE)
    # Which zero is the lesser is left open.
    return all(a.hex() == b.hex() or ("num(" in steps and a == b) or abs(a - b) < slack * abs(b) for a, b in pairs)


def functions(replaced):
    bodies = (function(number, *expression, replaced.get(expression)) for number, expression in enumerate(EXPRESSIONS))
    return 'target triple = "amdgcn-amd-amdhsa"\n' + "".join(bodies)


INPUTS = [cases(number, ty) for number, (ty, _) in enumerate(EXPRESSIONS)]

calls = [functions({}), "declare void @result(i64)"]
for number, rows in enumerate(INPUTS):
    calls.append(f"define void @fold{number}() {{")
    for index, (a, b, c) in enumerate(rows):
        calls.append(f"%r{index} = call i64 @e{number}(i64 {a}, i64 {b}, i64 {c})\ncall void @result(i64 %r{index})")
    calls.append("ret void }")
results = re.findall(
    r"call void @result\(i64 (.*)\)", run("opt", "-S", "-passes=always-inline,instsimplify", stdin="\n".join(calls))
)
assert len(results) == CASES * len(EXPRESSIONS)

source, wrong, opcodes = write(functions(RARE) + "".join(map(kernel, range(len(EXPRESSIONS)))), ".ll"), [], set()
for name in GPUS:
    gpu = Build(name, plugin=False).load(source)
    for number, (ty, steps) in enumerate(EXPRESSIONS):
        data, out = gpu.array(sum(INPUTS[number], []), "Q"), gpu.array(2 * CASES, "Q")
        gpu.launch(f"k{number}", data, out, threads=CASES)
        gpu.launch(f"k{number}", data, out, groups=CASES)
        found, folded = out.read(), results[CASES * number :][:CASES]
        # Poison has no right value, and some calls on a NaN or an infinity are not folded.
        defined = [(index, int(text) % (1 << 64)) for index, text in enumerate(folded) if re.fullmatch(r"-?\d+", text)]
        assert len(defined) >= CASES // 4, (ty, steps, folded)
        for index, value in defined:
            if not all(agree(ty, steps, bits, value) for bits in found[2 * index :][:2]):
                numbers = [*INPUTS[number][index], *found[2 * index :][:2], value]
                wrong.append(f"{name} k{number} {ty} {steps}: {' '.join(map(hex, numbers))}")
    opcodes.update(gpu.ask(opcodes=None))
assert not wrong, "operands, vector, scalar, folded:\n" + "\n".join(wrong)
print(len(EXPRESSIONS), "expressions,", len(opcodes), "opcodes")
