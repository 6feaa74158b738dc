import re

from advised import advise, line_of
from oracle import expect

# With CURED, each kernel has had the remedy that the report gives for it.
SOURCE = """
#ifdef CURED
#define CALLED INLINED
#define EITHER(before, after) after
#else
#define CALLED APART
#define EITHER(before, after) before
#endif
struct Matrix { float cell[80]; };

KERNEL indexed(const int *in, int *out, int n) {
  EITHER(int histogram[250], __shared__ int rows[64][250]; int *histogram = rows[THREAD]);
  for (int i = 0; i < n; ++i) histogram[in[i]] = i;
  *out = histogram[n];
}
KERNEL rolled(const int *in, int *out) {
  int window[80];
  EITHER(_Pragma("nounroll"), _Pragma("unroll")) for (int i = 0; i < 80; ++i) window[i] = in[i * i];
  EITHER(_Pragma("nounroll"), _Pragma("unroll")) for (int i = 0; i < 80; ++i) out[i] = window[79 - i];
}

CALLED void accumulate(float *sum, const float *in) { if (*in > 0) *sum += *in; }
KERNEL addressed(float *data) {
  float total = data[1];
  accumulate(&total, data + THREAD);
  *data = total;
}

KERNEL paired(float *data) {
  float sine = 0, cosine = 1;
  accumulate(&sine, data + THREAD), accumulate(&cosine, data);
  *data = sine * cosine;
}

CALLED float trace(Matrix operand, int n) { asm("" :: "v"(&operand)); return operand.cell[3] + operand.cell[n]; }
KERNEL by_value(Matrix *matrices) {
  matrices->cell[0] = EITHER(trace(matrices[THREAD], 70), matrices[THREAD].cell[3] + matrices[THREAD].cell[70]);
}

CALLED Matrix scaled(float by) { Matrix made = {}; made.cell[5] = by; return made; }
KERNEL returned(float *data) {
  Matrix result = scaled(data[THREAD]);
  *data = result.cell[5];
}

KERNEL copied(EITHER(Matrix table, Matrix *pointer), int *at) {
  EITHER(, Matrix &table = *pointer;)
  table.cell[at[THREAD]] = 1;
  *at = table.cell[at[1]];
}

struct Lookup { int entry[900]; };
KERNEL copied_in_a_loop(int *at, EITHER(Lookup lookup, Lookup *pointer), Matrix unused) {
  EITHER(, Lookup &lookup = *pointer;)
  lookup.entry[at[THREAD]] = 1;
  *at = lookup.entry[at[1]];
}

KERNEL fenced(int *data) {
  EITHER(volatile, ) int flag = *data;
  data[1] = flag;
}

KERNEL escaping(int **slot) {
  int kept = 7;
  EITHER(*slot = &kept, **slot = kept);
  asm volatile("" ::: "memory");
}

KERNEL chosen(Matrix *data, int which) {
  Matrix left = data[0];
  Matrix right = data[1];
  data[0] = data[1] = {};
  EITHER(data[2] = which ? left : right, data[2].cell[0] = which ? left.cell[0] : right.cell[0]);
}

#if __clang_major__ >= 20
KERNEL sized(int *data, int n) {
  int *sizes = (int *)__builtin_alloca(EITHER(n, 16));
  sizes[data[0] & 3] = 1;
  *data = sizes[data[1] & 3];
}
#endif

extern "C" __device__ __attribute__((optnone)) inline void __ockl_print(int first, int second) {}
KERNEL printing(int *data) { EITHER(__ockl_print(data[0], data[1]), ); }

INLINED int pick(const int *in) {
  int choices[200];
  choices[in[0]] = 1;
  return choices[in[1]];
}
APART int helper(const int *in) { return pick(in) + pick(in + 2); }
KERNEL deep(int *data) { *data = EITHER(helper(data), 0); }
"""
# The object's name, the text of its line, its bytes, the reason, and words of the message.
CAUSES = {
    "indexed": ("histogram", "int histogram", 1000, "run_time_index", "a row of a __shared__ array"),
    "rolled": ("window", "int window", 320, "run_time_index", "unrolling the loop"),
    "addressed": ("total", "float total", 4, "address_passed", "passed to accumulate [k.hip:"),
    "by_value": ("operand", "EITHER(trace", 320, "passed_by_value", "by value to trace"),
    "returned": ("result", "Matrix result", 320, "returned", "returned by scaled"),
    "copied": ("table", "Matrix table", 320, "run_time_index", "pass a pointer to it"),
    "copied_in_a_loop": ("lookup", "Lookup lookup", 3600, "run_time_index", "pass a pointer to it"),
    "fenced": ("flag", "int flag", 4, "volatile", "remove that"),
    "escaping": ("kept", "int kept", 4, "address_escapes", "keep its value"),
    "deep": ("choices", "int choices", 800, "run_time_index", "indexed at run time"),
}

# LLVM 19 would move the scalars whose addresses are passed to LDS.
NOT_TO_LDS = ["-mllvm", "-disable-promote-alloca-to-lds"]
found = advise(SOURCE, "-g", *NOT_TO_LDS)
for kernel, (name, declaration, size, reason, words) in CAUSES.items():
    objects = found.kernels[kernel]["scratch"]
    (held,) = [held for held in objects if (held["name"], held["reason"]) == (name, reason)] or [None]
    assert held and words in held["message"], objects
    expect(
        (held["source"]["line"], held["bytes"], held["reason"]), (line_of(SOURCE, declaration), size, reason), kernel
    )
    expect(held["argument"], kernel in ("by_value", "copied", "copied_in_a_loop"), kernel)
    assert any(re.match(rf"{size} B.*: .*{name} \[k.hip:", line) for line in found.lines(kernel, "Scratch")), found.said
assert "inlined 2 times: choices" in found.said and " in helper: " in found.said, found.said
# Some releases keep the records that tell these apart.
paired = [held["name"] for held in found.kernels["paired"]["scratch"]]
assert paired in (["sine or cosine"] * 2, ["sine", "cosine"]), paired
expect({held["reason"] for held in found.kernels["chosen"]["scratch"]}, {"chosen_at_run_time"})
expect([held["reason"] for held in found.kernels["printing"]["scratch"]], ["library"])
if "sized" in found.kernels:
    held = found.kernels["sized"]["scratch"][0]
    expect((held["reason"], held["source"]["line"]), ("run_time_size", line_of(SOURCE, "__builtin_alloca")))
assert "__shared__" not in advise(SOURCE.replace("[250]", "[257]"), "-g").lines("indexed", "Scratch")[0]
assert "only with -g" not in found.said, found.said

for kernel, cured in advise(SOURCE, "-g", "-DCURED").kernels.items():
    assert cured["declared"]["stack_bytes"] == 0 and "scratch" not in cured, (kernel, cured["scratch"])

# Without debug information the sizes and reasons stay.
bare = advise(SOURCE, *NOT_TO_LDS)
for kernel, (_, _, size, reason, _) in CAUSES.items():
    assert (size, reason) in [(held["bytes"], held["reason"]) for held in bare.kernels[kernel]["scratch"]], kernel
assert "only with -g" in bare.lines("indexed", "Scratch")[-1]

SIMPLE = "KERNEL simple(int *data) { int twice = *data * 2; *data = twice; }"
assert any(
    re.search("twice .*compile with -O2", line) for line in advise(SIMPLE, "-g", "-O0").lines("simple", "Scratch")
)
expect(advise(SIMPLE, "-g").lines("simple", "Scratch"), [])

over = advise(SOURCE, "-g", parameters="max-stack=999", status=1)
assert re.search(r"@indexed .* over max-stack=999.*; it holds histogram \[k.hip:\d+\] \(1000 B\)", over.said), over.said

TOO_LARGE = """
KERNEL vast(int *at) {
  int first[30000], second[20000];
  first[at[0]] = second[at[1]] = 1;
  *at = first[at[2]] + second[at[3]];
}
"""
failed = advise(TOO_LARGE, "-g", status=1)
holds = "a thread may have 131056; it holds first [k.hip:3] (120000 B), second [k.hip:3] (80000 B)"
assert any(holds in line for line in failed.said.splitlines() if "warning: " in line), failed.said

PROMOTED = """
struct Link { short from; float cost; };
KERNEL BOUND(THREADS) moved(int *at, float *out) {
  __shared__ volatile int flags[3];
  Link links[3];
  for (int i = 0; i < at[0]; ++i) links[at[i]] = {short(i), out[i]};
  flags[at[1]] = 1;
  *out = links[at[THREAD]].cost + links[at[THREAD]].from;
}
"""
for threads in 256, 64:
    moved = advise(PROMOTED, "-g", f"-DTHREADS={threads}")
    kernel = moved.kernels["moved"]
    flags, links = kernel["lds"]["variables"]
    assert links["promoted"] and "promoted" not in flags and kernel["findings"] == [], kernel
    expect((links["demangled"], links["source"]["line"], links["size"]), ("links", 5, 24 * threads))
    expect(links["offset"] + links["size"], kernel["declared"]["lds_bytes"])
    assert "links [k.hip:5], a private array" in moved.lines("moved", "LDS")[1], moved.said
