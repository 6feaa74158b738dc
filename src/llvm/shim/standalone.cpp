// A module in a context of its own, where nothing that other modules did can bear on it.

#include "shim.h"
#include "variants.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace llvm;

extern "C" {

// Null if the bitcode cannot be read.
Module *amdgpu_rs_read_standalone(Text Bitcode, Module *Like) {
  auto Context = std::make_unique<LLVMContext>();
  Context->setDiscardValueNames(Like->getContext().shouldDiscardValueNames());
  Context->setDefaultTargetCPU(Like->getContext().getDefaultTargetCPU());
  Context->setDefaultTargetFeatures(Like->getContext().getDefaultTargetFeatures());
  auto Read = parseBitcodeFile({Bitcode.str(), "unit"}, *Context);
  if (!Read) {
    consumeError(Read.takeError());
    return nullptr;
  }
  copyDebugFormat(**Read, *Like, 0);
  (*Read)->setSourceFileName("unit");
  Context.release();
  return Read->release();
}

void amdgpu_rs_delete_standalone(Module *M) { delete &M->getContext(); }

// For two functions with like bodies. Bitcode can carry the order too, but its writer then walks
// the uses of every number in the context.
void amdgpu_rs_copy_use_order(Function *From, Function *To) {
  DenseMap<const User *, Instruction *> Twins;
  for (auto [Old, New] : zip(instructions(From), instructions(To)))
    Twins[&Old] = &New;
  SmallVector<Use *> Uses;
  auto Reorder = [&](Value &Old, Value &New) {
    for (Use &U : Old.uses())
      if (Instruction *Twin = Twins.lookup(U.getUser());
          Twin && U.getOperandNo() < Twin->getNumOperands())
        Uses.push_back(&Twin->getOperandUse(U.getOperandNo()));
    // A use that is set goes to the front.
    while (!Uses.empty())
      if (Use *Last = Uses.pop_back_val(); Last->get() == &New)
        Last->set(&New);
  };
  for (auto [Old, New] : zip(From->args(), To->args()))
    Reorder(Old, New);
  for (auto [Old, New] : zip(*From, *To))
    Reorder(Old, New);
  for (auto [Old, New] : zip(instructions(From), instructions(To)))
    Reorder(Old, New);
}
}
