// Runs kernels on the host as a work-group of waves, under several schedules, and prints what they
// emit. Barriers count arrivals as the hardware does, and a store may stay invisible to other waves
// until a release fence.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucontext.h>

struct Kernel {
  void (*Run)(int);
  int Id, Bytes;
};
extern "C" const Kernel Kernels[];
extern "C" const int KernelCount;

namespace {

constexpr int Waves = 4, Schedules = 8, Unset = -1;

struct Wave {
  ucontext_t Context;
  char Stack[1 << 16];
  bool Done, Waiting;
  int SignalledAt, Buffered;
  struct {
    int *Cell, Value;
  } Buffer[1024];
} Group[Waves];

ucontext_t Scheduler;
const Kernel *Running;
int Lds[1 << 14], Current, Alive, Arrived, Generation;

int *cell(uintptr_t Address) {
  if (Address + 4 > uintptr_t(Running->Bytes))
    abort();
  return &Lds[Address / 4];
}

void yield() { swapcontext(&Group[Current].Context, &Scheduler); }

void drain() {
  Wave &W = Group[Current];
  for (int I = 0; I < W.Buffered; ++I)
    *W.Buffer[I].Cell = W.Buffer[I].Value;
  W.Buffered = 0;
}

void releaseIfAllArrived() {
  if (Arrived >= Alive)
    Arrived = 0, ++Generation;
}

void waveMain() {
  Running->Run(2);
  drain();
  Group[Current].Done = true;
  --Alive;
  releaseIfAllArrived();
}

// The first schedules let one wave run as far ahead as it can; the others are random.
int pick(int Schedule, unsigned &Seed) {
  int First = Schedule < Waves ? Schedule : rand_r(&Seed) % Waves;
  for (int I = 0; I < Waves; ++I) {
    const Wave &W = Group[(First + I) % Waves];
    if (!W.Done && !(W.Waiting && W.SignalledAt == Generation))
      return (First + I) % Waves;
  }
  abort();
}

void launch(int Schedule) {
  memset(Lds, Unset, sizeof Lds);
  Alive = Waves, Arrived = Generation = 0;
  for (Wave &W : Group) {
    W.Done = W.Waiting = false, W.Buffered = 0;
    getcontext(&W.Context);
    W.Context.uc_stack = {W.Stack, 0, sizeof W.Stack};
    W.Context.uc_link = &Scheduler;
    makecontext(&W.Context, waveMain, 0);
  }
  for (unsigned Seed = Schedule; Alive;)
    swapcontext(&Scheduler, &Group[Current = pick(Schedule, Seed)].Context);
}

} // namespace

extern "C" {

void emit(int Value) { printf(" %d", Value); }

int lds_load(uintptr_t Address) {
  yield();
  Wave &W = Group[Current];
  for (int I = W.Buffered; I--;)
    if (W.Buffer[I].Cell == cell(Address))
      return W.Buffer[I].Value;
  return *cell(Address);
}

void lds_store(int Value, uintptr_t Address) {
  yield();
  Wave &W = Group[Current];
  W.Buffer[W.Buffered++] = {cell(Address), Value};
}

int lds_exchange(uintptr_t Address, int Value) {
  int Old = lds_load(Address);
  drain();
  *cell(Address) = Value;
  return Old;
}

void lds_copy(uintptr_t To, uintptr_t From) { lds_store(lds_load(From), To); }
void lds_clear(uintptr_t Address) { lds_store(0, Address); }

void release() { yield(), drain(); }

void signal_barrier() {
  yield();
  Group[Current].SignalledAt = Generation;
  ++Arrived;
  releaseIfAllArrived();
}

void wait_for_barrier() {
  Group[Current].Waiting = true;
  yield();
  Group[Current].Waiting = false;
}

void barrier() { signal_barrier(), wait_for_barrier(); }

int thread_id() { return 64 * Current; }
int first_lane(int Value) { return Value; }
int kernel_id() { return Running->Id; }
}

int main() {
  for (Running = Kernels; Running < Kernels + KernelCount; ++Running) {
    for (int Schedule = 0; Schedule < Schedules; ++Schedule)
      launch(Schedule);
    printf("\n");
  }
}
