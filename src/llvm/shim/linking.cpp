// Moves the contents of bitcode modules into one. It uses IRMover, since a static lld has no
// Linker.

#include "shim.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/IRMover.h"

using namespace llvm;

using Choose = bool (*)(void *State, size_t Position, GlobalValue *Offered, GlobalValue *Present);

static Error moveIn(IRMover &Mover, Text Bitcode, size_t Position, void *State, Choose IsWanted) {
  Module &Into = Mover.getModule();
  auto From = parseBitcodeFile({Bitcode.str(), "unit"}, Into.getContext());
  if (!From)
    return From.takeError();
  std::vector<GlobalValue *> Wanted;
  for (GlobalValue &Offered : (*From)->global_values())
    if (!Offered.isDeclaration() &&
        IsWanted(State, Position, &Offered, Into.getNamedValue(Offered.getName())))
      Wanted.push_back(&Offered);
  return Mover.move(std::move(*From), Wanted, nullptr, /*IsPerformingImport=*/false);
}

extern "C" {

void amdgpu_rs_link(Module *Into, const Text *Modules, size_t Count, void *State, Choose IsWanted,
                    Sink Failure) {
  IRMover Mover(*Into);
  for (size_t I = 0; I < Count; ++I)
    if (Error Failed = moveIn(Mover, Modules[I], I, State, IsWanted))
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
