"""Runs the overlay generator's IR as it is written, one thread a wave, with a memory of its own for each variable."""

import operator
import re
from itertools import zip_longest

OPERATORS = {"add": operator.add, "xor": operator.xor, "lshr": operator.rshift, "ult": operator.lt, "ne": operator.ne}
OPERATORS["getelementptr"] = lambda pointer, index: (pointer[0], pointer[1] + index)
NOISE = re.compile(r"addrspace\(3\)|(?<![\w.])(i1|i8|i32|ptr|void|label|icmp|monotonic|false)\b|[(),\[\]]")


def run(functions, name, arguments, wave, memory, output):
    """Yields at each barrier, and returns the function's result."""
    header, *lines = functions[name]
    values = dict(zip((word for word in header if word[0] == "%"), arguments, strict=True))
    position, block, previous = 0, "%entry", None

    def value(word):
        return values[word] if word[0] == "%" else (word, 0) if word[0] == "@" else int(word)

    while True:
        words, result, position = lines[position], None, position + 1
        target, words = (words[0], words[2:]) if words[1:2] == ["="] else (None, words)
        match words:
            case ["ret", *returned]:
                return value(returned[0]) if returned else None
            case ["br", *choices]:
                previous, block = block, choices[0] if len(choices) == 1 else choices[1 if value(choices[0]) else 2]
                position = lines.index([f"{block[1:]}:"])
            case ["phi", *pairs]:
                result = value(pairs[pairs.index(previous) - 1])
            case [name, a, b] if name in OPERATORS:
                result = OPERATORS[name](value(a), value(b))
            case ["addrspacecast", pointer, "to"]:
                result = value(pointer)
            case ["load", pointer]:
                result = memory[value(pointer)]
            case ["store", stored, pointer] | ["atomicrmw", "xchg", pointer, stored]:
                memory[value(pointer)] = value(stored)
            case ["call", "@llvm.memset.p3.i32", pointer, "0", "4"]:
                memory[value(pointer)] = 0
            case ["call", "@llvm.memcpy.p3.p3.i32", pointer, source, "4"]:
                memory[value(pointer)] = memory[value(source)]
            case ["call", "@llvm.amdgcn.workitem.id.x"]:
                result = 64 * wave
            case ["call", "@llvm.amdgcn.s.barrier"]:
                yield
            case ["call", "@emit", word]:
                output.append(value(word))
            case ["call", callee, *passed]:
                result = yield from run(functions, callee, map(value, passed), wave, memory, output)
            case _:
                assert words[0] == "fence" or words[0].endswith(":"), words
        values[target] = result


def emitted(ir, kernel, *arguments, waves):
    """What each wave passes to @emit."""
    functions = {}
    for name, body in re.findall(r"^define [^@]*(@[\w.]+)(.*?)^}", ir, re.M | re.S):
        functions[name] = [words for line in body.splitlines() if (words := NOISE.sub(" ", line).split())]
    memory, outputs = {}, [[] for _ in range(waves)]
    list(zip_longest(*(run(functions, f"@{kernel}", arguments, wave, memory, outputs[wave]) for wave in range(waves))))
    return outputs
