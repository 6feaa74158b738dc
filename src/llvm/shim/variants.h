// Members that only some LLVMs have. ROCm ships snapshots from between releases, so the headers are
// asked, and not their major. Call each with a last argument of 0, which prefers the first
// overload.
#pragma once

#include <string>

// Debug records and debug intrinsics were two formats until during LLVM 21's development.
template <typename Module>
auto copyDebugFormat(Module &To, const Module &From, int)
    -> decltype(void(From.IsNewDbgInfoFormat)) {
  To.setIsNewDbgInfoFormat(From.IsNewDbgInfoFormat);
}
template <typename Module> void copyDebugFormat(Module &, const Module &, ...) {}

// The first argument of `createTargetMachine`, which was a text until during LLVM 21's development.
template <typename Target, typename Triple>
auto tripleArgument(const Target &Maker, const Triple &Wanted, int)
    -> decltype(Maker.createTargetMachine(Wanted, "", "", {}, {}), Triple()) {
  return Wanted;
}
template <typename Target, typename Triple>
std::string tripleArgument(const Target &, const Triple &Wanted, ...) {
  return Wanted.str();
}

// For getters that returned a pointer until during LLVM 23's development, and now a reference.
template <typename T> const T &pointee(const T *Pointer) { return *Pointer; }
template <typename T> const T &pointee(const T &Reference) { return Reference; }
