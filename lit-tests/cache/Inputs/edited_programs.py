"""Seeded HIP programs of several sources, and edits of them. Every kernel stores a sum of what it calls and reads."""

import random
from dataclasses import dataclass, field

SOURCES = range(3)
TYPES = ["int", "long", "short", "float"]
NOINLINE = "__attribute__((noinline))"
WEAK = "__attribute__((weak))"
STORE_BY_NAME = (
    r'asm volatile("s_getpc_b64 s[20:21]\n s_add_u32 s20, s20, NAME@rel32@lo+4\n s_addc_u32 s21, s21, NAME@rel32@hi+12\n'
    r' v_mov_b32 v9, 0\n global_store_dword v9, %0, s[20:21]\n s_waitcnt vmcnt(0)"'
    r' :: "v"(x) : "s20", "s21", "v9", "scc", "memory");'
)
LABEL = 'asm volatile("s_nop 0\\n resume_SOURCE: s_nop 1");'

# Each is a term of a sum. `#` stands for the source's number.
USES = [
    "CONSTANT",
    "table#[x % 3]",
    "large#[x % 3]",
    "counter++",
    "own#++",
    "(tile#[x % 64] = x, tile#[x % 64])",
    "U(cells[x % 4].value++)",
    '"text"[x % 4]',
    "setting",
    "setting++",
    "limits[1]",
    "ticket()",
    "Tickets<#>::next() + Tickets<0>::next()",
    "shared_sum(x)",
    "area(x)",
    "Square().area(x)",
    "mailbox",
    "post#(x)",
    "pause#()",
    "twice([=](U i) { return i * x; })",
    "twice([=](U i) { static U calls; static SHARED volatile U row[4]; return calls += row[i] = i * x; })",
    "heavy(x)",
]


@dataclass
class Helper:
    """`kind` is inline, static (one in each source), strong, weak, alias or weak alias."""

    kind: str
    attribute: str
    home: int
    body: str
    # The source and the body of a strong definition that replaces a weak one.
    override: tuple = ()


@dataclass
class Program:
    random: random.Random
    type: str = "int"
    constant: int = 3
    blank_lines: int = 0
    table: list = field(default_factory=lambda: [1, 2, 3])
    helpers: list = field(default_factory=list)
    kernels: dict = field(default_factory=dict)

    def __post_init__(self):
        r = self.random
        self.overrides_data, self.has_static_mailbox = r.random() < 0.5, r.random() < 0.3
        # Most programs make no pointer call, which would put most of their kernels into one unit.
        self.calls_pointers = r.random() < 0.4
        # With so much shared code, kernels are packed.
        self.weight = 400 if r.random() < 0.25 else 2
        for _ in range(7):
            kind = r.choice(["inline", "static", "strong", "weak", "weak", "alias", "weak alias"])
            helper = Helper(kind, r.choice(["", "", NOINLINE]), r.choice(SOURCES), self.body())
            self.toggle_override(helper, r.random() < 0.6)
            self.helpers.append(helper)
        for _ in range(6):
            self.add_kernel()

    def body(self, earlier=None):
        """Helpers call only earlier ones."""
        r = self.random
        callees = range(len(self.helpers) if earlier is None else earlier)
        forms = ["f@(x + 1)", "f@(2)", "f@(x) + remember(f@)"]
        forms += [f"({{ Function p = f@, q = p; {use}; }})" for use in ("x", "q(x)", "U(q == remembered)")]
        forms += ["apply(f@, x)", "f@(x) + recall(x)"] * self.calls_pointers
        calls = [
            r.choice(forms).replace("@", str(callee))
            for callee in r.sample(callees, min(len(callees), r.randint(0, 2)))
        ]
        uses = [use for use in r.sample(USES, r.randint(0, 3)) if self.calls_pointers or use != "area(x)"]
        # Only a kernel may call what was remembered, or a helper would call itself.
        text = " + ".join([f"{r.randint(1, 999)}u", *calls, *uses])
        return text if len(callees) == 7 else text.replace("recall(x)", "x")

    def toggle_override(self, helper, is_wanted):
        if helper.kind.startswith("weak"):
            source = self.random.choice([source for source in SOURCES if source != helper.home])
            earlier = next((number for number, other in enumerate(self.helpers) if other is helper), None)
            helper.override = (source, self.body(earlier)) if is_wanted else ()

    def add_kernel(self):
        """Some differ from another only in their names."""
        is_twin = self.kernels and self.random.random() < 0.3
        body = self.random.choice(list(self.kernels.values()))[1] if is_twin else f"{self.body()} + heavy(2)"
        self.kernels[f"k{len(self.kernels)}"] = [self.random.choice(SOURCES), body]
        self.kernels = dict(self.random.sample(list(self.kernels.items()), len(self.kernels)))

    def edit(self):
        """Returns the most units that may miss in all compiles together, if the edit has a bound."""
        r = self.random
        helper = r.choice(self.helpers)
        edits = ["callee", "constant", "table", "type", "kernel", "new kernel", "lines", "override", "data", "name"]
        match r.choice(edits):
            case "callee":
                helper.body += f" + {r.randint(1, 999)}"
            case "constant":
                self.constant += 1
            case "table":
                self.table[r.randrange(3)] += 1
            case "type":
                self.type = r.choice(TYPES)
            case "kernel":
                self.kernels[r.choice(list(self.kernels))][1] += f" + {r.randint(1, 999)}"
                return 1 if self.weight < 10 else 2
            case "name":
                name = r.choice(list(self.kernels))
                self.kernels[f"{r.choice('az')}{name}"] = self.kernels.pop(name)
            case "new kernel":
                self.add_kernel()
            case "lines":
                self.blank_lines += 1
                return 0
            case "override":
                self.toggle_override(helper, not helper.override)
            case "data":
                self.overrides_data = not self.overrides_data

    def header(self):
        return f"""typedef unsigned U; typedef U (*Function)(U);
constexpr U CONSTANT = {self.constant}; struct Cell {{ char tag; {self.type} value; }};
extern DEVICE U counter, setting; extern DEVICE const U limits[2]; extern DEVICE Cell cells[4];
extern DEVICE Function remembered;
inline DEVICE U remember(Function f) {{ Function old = remembered; remembered = f; return old == f; }}
inline DEVICE U recall(U x) {{ return remembered ? remembered(x) : 0; }}
DEVICE U apply(Function f, U x);
inline DEVICE U ticket() {{ static U next = 40; return next++; }}
template <int N> struct Tickets {{ static DEVICE {NOINLINE} U next() {{ static U count; return count += N + 1; }} }};
inline DEVICE U shared_sum(U x) {{ static SHARED volatile U row[8]; row[x % 8] = x; return row[x % 8] + 1; }}
template <class F> DEVICE {NOINLINE} U twice(F f) {{ return f(1) + f(2); }}
static DEVICE {NOINLINE} U heavy(U x) {{ {"".join(f"x = (x ^ x >> 7) * {n * 2 + 3};" for n in range(self.weight))} return x; }}
struct Shape {{ DEVICE virtual U area(U x) {{ return x + CONSTANT; }} }};
struct Square : Shape {{ DEVICE U area(U x) override {{ return x * x + ticket(); }} }};
struct Circle : Shape {{ DEVICE U area(U x) override; }};
inline DEVICE U area(U x) {{
  Shape a; Square b; Circle c; Shape *volatile any = x % 3 == 0 ? &a : x % 3 == 1 ? (Shape *)&b : &c; return any->area(x);
}}
"""

    def source(self, number, is_alone):
        """With `is_alone`, the sources are to be joined into one, which cannot have two definitions of a name."""
        table, lines = ", ".join(map(str, self.table)), []
        if number == 0:
            lines += ["DEVICE U counter; DEVICE Cell cells[4]; DEVICE Function remembered;"]
            lines += [f"{WEAK} DEVICE U setting = 7; extern {WEAK} DEVICE const U limits[2] = {{1, 2}};"]
        if number == 1:
            lines += ["DEVICE U apply(Function f, U x) { return f(x) + 1; }"] * self.calls_pointers
            lines += ["DEVICE U Circle::area(U x) { return 3 * x + counter++; }"] * self.calls_pointers
        if number == 2 and self.overrides_data and not is_alone:
            lines += ["DEVICE U setting = 700; extern DEVICE const U limits[2] = {100, 200};"]
        linkage = "static" if self.has_static_mailbox else ""
        lines += [
            f"static DEVICE const U table#[] = {{{table}}}; static DEVICE U large#[500] = {{{table}}};",
            "static DEVICE U own#; static SHARED U tile#[64];",
            f'{linkage} DEVICE volatile U mailbox# asm("mailbox#");',
            f"static DEVICE U post#(U x) {{ {STORE_BY_NAME.replace('NAME', 'mailbox#')} return mailbox#; }}",
            f"static DEVICE {NOINLINE} U pause#() {{ {LABEL.replace('SOURCE', '#')} return 1; }}",
        ]
        return "\n".join(lines).replace("#", str(number))

    def functions(self, number, is_alone):
        """Each helper's declaration or definition in this source. Joined sources are interleaved by helper."""

        def define(start, name, body, source=number):
            body = body.replace("mailbox", "mailbox#").replace("#", str(source))
            return f"{start} DEVICE U {name}(U x) {{ return {body}; }}"

        for index, helper in enumerate(self.helpers):
            name, weak = f"f{index}", WEAK * helper.kind.startswith("weak")
            if helper.kind == "inline":
                # It must be the same in every source, so it uses nothing that is static.
                terms = [term for term in helper.body.split(" + ") if term.endswith("u") or term.isdigit()]
                text = define(f"inline {helper.attribute}", name, " + ".join([*terms, "x", "ticket()"]))
                yield text * (number == 0 or not is_alone)
            elif helper.kind == "static":
                yield define(f"static {helper.attribute}", name, helper.body) * (number == 0 or not is_alone)
            elif number == helper.home and helper.kind.endswith("alias"):
                target = define(f'extern "C" {helper.attribute}', f"g{index}", helper.body)
                yield f'{target} {weak} DEVICE U {name}(U) __attribute__((alias("g{index}")));'
            elif number == helper.home:
                yield define(f"{weak} {helper.attribute}", name, helper.body)
            elif helper.override[:1] == (number,) and not is_alone:
                yield define(helper.attribute, name, helper.override[1])
            else:
                yield f"DEVICE U {name}(U);" * (not is_alone)

    def texts(self, is_alone):
        kernels = [
            [
                f"KERNEL {name}(U *p, U x) {{ *p = {body.replace('mailbox', 'mailbox#').replace('#', str(home))}; }}"
                for name, (home, body) in self.kernels.items()
                if home == number
            ]
            for number in SOURCES
        ]
        parts = [[self.source(n, is_alone), *self.functions(n, is_alone), "\n".join(kernels[n])] for n in SOURCES]
        sources = [[line for lines in zip(*parts) for line in lines]] if is_alone else parts
        return ["\n" * self.blank_lines + self.header() + "\n".join(lines) for lines in sources]
