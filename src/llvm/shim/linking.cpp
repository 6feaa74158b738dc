// Moves the contents of bitcode modules into one. It uses IRMover, since a static lld has no
// Linker.

#include "shim.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/IRMover.h"

using namespace llvm;

// The twin of `Callbacks` in linking.rs.
struct Callbacks {
  void *State;
  void (*Prepare)(void *State, size_t Position, Module *From);
  bool (*IsWanted)(void *State, size_t Position, GlobalValue *Offered, GlobalValue *Present);
};

static Error moveIn(IRMover &Mover, Text Bitcode, size_t Position, Callbacks Ask) {
  Module &Into = Mover.getModule();
  auto From = parseBitcodeFile({Bitcode.str(), "unit"}, Into.getContext());
  if (!From)
    return From.takeError();
  Ask.Prepare(Ask.State, Position, From->get());
  std::vector<GlobalValue *> Wanted;
  for (GlobalValue &Offered : (*From)->global_values())
    if (!Offered.isDeclaration() &&
        Ask.IsWanted(Ask.State, Position, &Offered, Into.getNamedValue(Offered.getName())))
      Wanted.push_back(&Offered);
  return Mover.move(std::move(*From), Wanted, nullptr, /*IsPerformingImport=*/false);
}

extern "C" {

void amdgpu_rs_link(Module *Into, const Text *Modules, size_t Count, Callbacks Ask, Sink Failure) {
  IRMover Mover(*Into);
  for (size_t I = 0; I < Count; ++I)
    if (Error Failed = moveIn(Mover, Modules[I], I, Ask))
      return Failure.append(toString(std::move(Failed)));
}

void amdgpu_rs_write_bare_bitcode(Module *M, bool WithUseOrder, Sink Out) {
  SmallString<0> Bytes;
  BitcodeWriter Writer(Bytes);
  Writer.writeModule(*M, WithUseOrder);
  Writer.writeStrtab();
  Out.append(Bytes);
}

void amdgpu_rs_erase_named_metadata(Module *M, Text Name) {
  if (NamedMDNode *List = M->getNamedMetadata(Name.str()))
    M->eraseNamedMetadata(List);
}
}
