"""Turns the modules of the generators into programs that log what they do, and says what they must log."""

import itertools
import re

import lds_modules
import overlay_kernels
import split_modules
from phases import emitted

ENTER, PROBE, LEAVE, VALUE, ADDRESS = range(5)
LOG_WORDS = 8192
STRATEGIES = ["", "", "", "overlay", "strategy=table", "strategy=hybrid", "strategy=module"]

# Each wave logs to its own row. All its lanes write the same words.
LOG = f"""
@log = protected addrspace(1) global [4 x [{LOG_WORDS} x i32]] zeroinitializer
@lengths = protected addrspace(1) global [4 x i32] zeroinitializer
define internal void @emit(i32 %word) noinline norecurse {{
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %wave = lshr i32 %thread, 6
  %counter = getelementptr i32, ptr addrspace(1) @lengths, i32 %wave
  %length = load i32, ptr addrspace(1) %counter
  %cell = getelementptr [{LOG_WORDS} x i32], ptr addrspace(1) @log, i32 %wave, i32 %length
  store i32 %word, ptr addrspace(1) %cell
  %longer = add i32 %length, 1
  store i32 %longer, ptr addrspace(1) %counter
  ret void
}}
"""


def event(kind, subject, value=0):
    return "\n".join(f"call void @emit(i32 {word})" for word in (kind, subject, value))


def check_frame(addresses, shapes, size):
    """Each variable has one aligned address under a kernel, and bytes of its own. Dynamic ones follow the rest."""
    spans = []
    for variable, seen in addresses.items():
        (length, align), (address, *others) = shapes[variable], seen
        assert not others and address % align == 0, f"variable {variable} is at {seen}"
        assert address + length <= size if length else address == size, f"variable {variable} is at {address} of {size}"
        spans.append((address, address + length))
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(sorted(spans))), f"overlaps in {spans}"


class Program:
    lowerings = STRATEGIES

    def __init__(self, seed, ir, kernels):
        """Only the local symbols keep their names, so that many modules can be linked."""
        self.seed, self.prefix, self.kernels = seed, f"m{seed}.", kernels
        ir += LOG
        local = re.findall(r"^@([\w.]+) = (?:internal|private) |^define +(?:internal|private) [^@]*@([\w.]+)", ir, re.M)
        kept = {variable or function for variable, function in local}
        rename = lambda name: name[0] if name[2] in kept else f"{name[1]}{self.prefix}{name[2]}"  # noqa: E731
        self.ir = re.sub(r"([@$])(?!llvm\.)([a-z][\w.]*)", rename, ir)

    def launch(self, gpu, kernel, *arguments, threads):
        """What each wave logs."""
        log, lengths = (gpu.variable(self.prefix + name) for name in ("log", "lengths"))
        starts = lengths.read()
        gpu.launch(self.prefix + kernel, *arguments, threads=threads, dynamic_lds=4, stack=4096)
        ends = lengths.read()
        assert max(ends) <= LOG_WORDS
        return [log[wave * LOG_WORDS + starts[wave] : wave * LOG_WORDS + end] for wave, end in enumerate(ends)]

    def check_events(self, gpu, kernel, *arguments, wanted, shapes):
        """Holds one wave's events to those wanted, in which an address is None. Returns the events."""
        words = self.launch(gpu, kernel, *arguments, threads=3)[0]
        events, addresses = list(zip(words[::3], words[1::3], words[2::3], strict=True)), {}
        found = [(kind, subject, None if kind in (PROBE, ADDRESS) else value) for kind, subject, value in events]
        assert found == wanted, f"{kernel} logged {found}, not {wanted}"
        for kind, variable, address in events:
            if kind == PROBE:
                addresses.setdefault(variable, set()).add(address)
        check_frame(addresses, shapes, gpu.kernels[self.prefix + kernel]["lds"])
        return events


class Lowering(Program):
    """Calls, recursion and pointer calls among functions that name LDS. Each does its work once under a kernel."""

    RUNTIME = f"""
@visited = internal addrspace(1) global [16 x i32] zeroinitializer
define internal i1 @enter(i32 %function, i32 %launch) noinline {{
  {event(ENTER, "%function")}
  %mark = getelementptr i32, ptr addrspace(1) @visited, i32 %function
  %last = load i32, ptr addrspace(1) %mark
  store i32 %launch, ptr addrspace(1) %mark
  %first = icmp ne i32 %last, %launch
  ret i1 %first
}}
define internal void @leave() noinline {{
  {event(LEAVE, 0)}
  ret void
}}
define internal void @probe(i32 %variable, i32 %address) noinline {{
  {event(PROBE, "%variable", "%address")}
  ret void
}}
@launch = internal addrspace(1) global i32 0
"""

    def __init__(self, seed):
        self.module = module = lds_modules.Module(seed)
        self.bodies = dict(re.findall(r"^define [^@]*@(\w+)\((.*?)^}", module.ir, re.M | re.S))
        ir = re.sub(r"^declare .*\n", "", module.ir, flags=re.M)
        ir = re.sub(r"(  %first = .*)\)", r"  %launch = load i32, ptr addrspace(1) @launch\n\1, i32 %launch)", ir)
        for number, kernel in enumerate(module.kernels, 1):
            ir = re.sub(rf"@{kernel}\(.*\nentry:", rf"\g<0>\n  store i32 {number}, ptr addrspace(1) @launch", ir)
        for index, variable in enumerate(module.variables):
            last = f"%last{index} = getelementptr i8, ptr addrspace(3) %p{index}, i32 {max(variable.size - 1, 0)}"
            touch = f"  {last}\n  store volatile i8 1, ptr addrspace(3) %last{index}\n"
            ir = ir.replace(f"  %a{index} = ", f"{touch}  %a{index} = ")
        super().__init__(seed, ir + self.RUNTIME, module.kernels)

    def events(self, function, visited):
        yield ENTER, self.module.functions.index(function), 0
        if function not in visited:
            visited.add(function)
            pattern = r"@probe\(i32 (\d+)|call void @(helper\d+)|call void %(table|slots)(\d)"
            for variable, callee, holder, slot in re.findall(pattern, self.bodies[function]):
                if variable:
                    yield PROBE, int(variable), None
                else:
                    yield from self.events(callee or getattr(self.module, holder)[int(slot)], visited)
        yield LEAVE, 0, 0

    def check(self, gpu):
        shapes = [(variable.size, variable.align) for variable in self.module.variables]
        for kernel in self.kernels:
            self.check_events(gpu, kernel, wanted=list(self.events(kernel, set())), shapes=shapes)


class Overlay(Program):
    """Four waves that work on buffers in turn. Kernels whose waves pass different barriers race as written."""

    lowerings = ["overlay"]

    def __init__(self, seed, kernels=5):
        ir, hazards = overlay_kernels.generate(seed, kernels)
        # These processors have no split barrier.
        self.source = ir.replace(overlay_kernels.SIGNAL, "").replace(overlay_kernels.WAIT, overlay_kernels.BARE)
        sound = [kernel for kernel, hazard in hazards.items() if "stagger" not in (hazard or "")]
        super().__init__(seed, re.sub(r"declare void @emit.*", "", self.source), sound)

    def check(self, gpu):
        for kernel in self.kernels:
            found, wanted = self.launch(gpu, kernel, 2, threads=256), emitted(self.source, kernel, 2, waves=4)
            assert found == wanted, f"{kernel} logged {found}, not {wanted}"


class Split(Program):
    """Functions and variables of every linkage, with aliases, comdats, pointer calls and many registers."""

    def __init__(self, seed):
        self.module = module = split_modules.Module(seed)
        module.add_variables()
        module.add_lds()
        if module.random.random() < 0.5:
            module.add_oddities()
        text = "\n".join(module.globals)
        self.shapes = {
            int(n): (int(size), int(align))
            for n, size, align in re.findall(r"@lds(\d+) = .*\[(\d+) x.*align (\d+)", text)
        }
        self.shapes[-1] = (0, 4)
        self.counters = set(re.findall(r"@g(\d+) = .* global ", text))
        self.steps = {function.name: [] for function in module.functions()}
        for number, function in enumerate(module.functions()):
            self.steps[function.name].append((ENTER, number))
            lines = [
                self.rewrite(line, f"%n{index}", self.steps[function.name]) for index, line in enumerate(function.lines)
            ]
            function.lines = [event(ENTER, number), *lines]
        ir = re.sub(r'asm sideeffect "", "~\{(v\d+)\}"', r'asm sideeffect "v_mov_b32 \1, 0", "~{\1}"', module.to_ir())
        super().__init__(seed, ir, [kernel.name for kernel in module.kernels])

    def rewrite(self, line, name, steps):
        """Makes the line log what it finds, and adds what it does to `steps`."""
        if found := re.match(r"call void @(f\d+)", line):
            steps.append(found[1])
        elif line.startswith("call void %p"):
            steps += [target.name for target in self.module.targets]
            # LLVM 19 cannot compile a tail call through a divergent pointer.
            calls = "{0} = load ptr, ptr addrspace(1) getelementptr (ptr, ptr addrspace(1) @targets, i32 {1})\nnotail call void {0}(ptr %p)"
            return "\n".join(calls.format(f"{name}.{slot}", slot) for slot in range(len(self.module.targets)))
        elif found := re.search(r"ptr addrspace\(3\) @(?:lds(\d+)|dynamic)", line):
            steps.append((PROBE, int(found[1] or -1)))
            return f"{line}\n{event(*steps[-1], f'ptrtoint ({found[0]} to i32)')}"
        elif found := re.match(r"store volatile (ptr addrspace\(1\) @g(\d+))", line):
            steps.append((ADDRESS, int(found[2])))
            return event(*steps[-1], f"ptrtoint ({found[1]} to i32)")
        elif found := re.match(r"load volatile i32, (ptr addrspace\(1\) @g(\d+))", line):
            steps.append((VALUE, int(found[2])))
            count = f"{name}.more = add i32 {name}, 1\nstore i32 {name}.more, {found[1]}" * (found[2] in self.counters)
            return f"{name} = {line}\n{count}\n{event(*steps[-1], name)}"
        return line

    def events(self, function, counts):
        for step in self.steps[function]:
            if isinstance(step, str):
                yield from self.events(step, counts)
            elif step[0] == VALUE and str(step[1]) in self.counters:
                yield *step, next(counts.setdefault(step[1], itertools.count()))
            else:
                yield *step, None if step[0] in (PROBE, ADDRESS) else 0

    def check(self, gpu):
        counts, addresses = {}, {}
        for kernel in self.kernels:
            wanted = list(self.events(kernel, counts))
            for kind, variable, address in self.check_events(
                gpu, kernel, gpu.array(1), wanted=wanted, shapes=self.shapes
            ):
                if kind == ADDRESS:
                    assert addresses.setdefault(variable, address) == address, f"g{variable} has moved"
