import re

from advised import advise, command, line_of
from oracle import expect

SOURCE = """
namespace framework::detail {
template <class Space> struct OneDimensionalRangePolicy {};
template <class Body, class Policy> struct ParallelLoop {
  Body body;
  __attribute__((device)) void operator()() const { body(THREAD); }
};
template <class Driver> __attribute__((global)) void launch_from_local_memory(Driver driver) { driver(); }
template <class Body> void *launcher(Body) {
  return (void *)launch_from_local_memory<ParallelLoop<Body, OneDimensionalRangePolicy<void>>>;
}
}
using framework::detail::launcher;
template <class T> struct Scale {
  T *data;
  __attribute__((device)) void operator()(int i) const;
};
template <class T> __attribute__((device)) void Scale<T>::operator()(int i) const { data[i] *= 2; }
void step(float *data, void **kernels) {
  kernels[0] = launcher([=] __attribute__((device)) (int i) { data[i] = 1; });
  kernels[1] = launcher([=] __attribute__((device, noinline)) (int i) { data[i] = 2; });
  kernels[2] = launcher(Scale<float>{data});
}
"""
RIGHT = {
    f"framework::detail::launch_from_local_memory<…{body}, …> [k.hip:{line_of(SOURCE, text)}]"
    for body, text in [("step::lambda#1", "] = 1;"), ("step::lambda#2", "] = 2;"), ("Scale<float>", "*= 2;")]
}

for table in advise(SOURCE, "-g").said, command("report", "k.co"):
    expect(set(re.findall("  gfx90a  (.*)", table)), RIGHT)
for label in RIGHT:
    assert "(1 kernel, " in command("report", "k.co", "--kernel", label), label
