// Facts about the tool that loaded the plugin.

#include "shim.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

static cl::Option *givenFlag(Text Name) {
  cl::Option *Flag = cl::getRegisteredOptions().lookup(Name.str());
  return Flag && Flag->getNumOccurrences() ? Flag : nullptr;
}

template <typename T> static bool readFlag(Text Name, T *Value) {
  cl::Option *Flag = givenFlag(Name);
  if (!Flag)
    return false;
  *Value = static_cast<cl::opt<T> *>(Flag)->getValue();
  return true;
}

// clang's arguments were a list, and became one quoted string during LLVM 20's development.
template <typename Options>
static auto printArguments(const Options &From, Sink Out) -> decltype(void(From.CommandlineArgs)) {
  Out.append(From.CommandlineArgs);
}

template <typename Options>
static auto printArguments(const Options &From, Sink Out) -> decltype(void(From.CommandLineArgs)) {
  for (StringRef Argument : From.CommandLineArgs) {
    Out.append(" \"");
    for (char C : Argument) {
      if (C == '"' || C == '\\')
        Out.append("\\");
      Out.append({&C, 1});
    }
    Out.append("\"");
  }
}

extern "C" {

Text amdgpu_rs_target_cpu(TargetMachine *Machine) {
  return toText(Machine ? Machine->getTargetCPU() : "");
}

Text amdgpu_rs_target_triple(TargetMachine *Machine) {
  return toText(Machine->getTargetTriple().str());
}

Text amdgpu_rs_target_features(TargetMachine *Machine) {
  return toText(Machine->getTargetFeatureString());
}

void amdgpu_rs_compiler_arguments(TargetMachine *Machine, Sink Out) {
  printArguments(Machine->Options.MCOptions, Out);
}

void amdgpu_rs_source_in_bitcode(Text Bitcode, Sink Out) {
  LLVMContext Context;
  auto M = getLazyBitcodeModule({Bitcode.str(), ""}, Context, /*ShouldLazyLoadMetadata=*/true);
  if (M)
    Out.append((*M)->getSourceFileName());
  else
    consumeError(M.takeError());
}

void amdgpu_rs_given_flags(Sink Out) {
  for (auto &Entry : cl::getRegisteredOptions())
    if (Entry.second->getNumOccurrences()) {
      Out.append(Entry.second->ArgStr);
      Out.append(" ");
    }
}

void amdgpu_rs_begin_time_trace(Text Name) { timeTraceProfilerBegin(Name.str(), ""); }

void amdgpu_rs_end_time_trace() { timeTraceProfilerEnd(); }

// Null if there is no trace.
TimeTraceProfilerEntry *amdgpu_rs_begin_span(Text Name) {
  return timeTraceAsyncProfilerBegin(Name.str(), "");
}

void amdgpu_rs_end_span(TimeTraceProfilerEntry *Span) { timeTraceProfilerEnd(Span); }

bool amdgpu_rs_traces_time() { return timeTraceProfilerEnabled(); }

bool amdgpu_rs_flag_is_given(Text Name) { return givenFlag(Name); }

bool amdgpu_rs_bool_flag(Text Name, bool *Value) { return readFlag(Name, Value); }

bool amdgpu_rs_u32_flag(Text Name, unsigned *Value) { return readFlag(Name, Value); }
}
