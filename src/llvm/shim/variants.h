// Members that only some LLVMs have. ROCm ships snapshots from between releases, so the headers are
// asked, and not their major. Call each with a last argument of 0, which prefers the first
// overload.
#pragma once

#include <array>
#include <cstdint>
#include <string>

// Debug records and debug intrinsics were two formats until during LLVM 21's development.
template <typename Module>
auto copyDebugFormat(Module &To, const Module &From, int)
    -> decltype(void(From.IsNewDbgInfoFormat)) {
  To.setIsNewDbgInfoFormat(From.IsNewDbgInfoFormat);
}
template <typename Module> void copyDebugFormat(Module &, const Module &, ...) {}

template <typename Location>
auto atomOf(const Location &Place, int)
    -> decltype(Place.getAtomGroup(), std::array<uint64_t, 2>()) {
  return {Place.getAtomGroup(), Place.getAtomRank()};
}
template <typename Location> std::array<uint64_t, 2> atomOf(const Location &, ...) { return {}; }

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
