// The source variables that a function's debug information places in memory.

#include "shim.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

// The twin of `RawLocal` in frame.rs.
struct Local {
  LLVMValueRef Holder;
  Text Name, File;
  uint64_t Bytes;
  uint32_t Line, Argument;
  bool IsByLine;
};

static const Value *addressIn(const DbgVariableRecord &Record) {
  if (Record.isDbgAssign())
    return Record.getAddress();
  bool IsAddress = Record.getType() == DbgVariableRecord::LocationType::Declare ||
                   Record.getExpression()->startsWithDeref();
  return IsAddress && Record.getNumVariableLocationOps() == 1 ? Record.getVariableLocationOp(0)
                                                              : nullptr;
}

extern "C" void amdgpu_rs_locals(LLVMValueRef F, void *State, void (*Hear)(void *, const Local *)) {
  DenseSet<std::tuple<const Value *, const DILocalVariable *, unsigned>> Seen;
  auto Tell = [&](const Value *Address, const DILocalVariable *Variable, const DebugLoc &At,
                  bool IsByLine) {
    const Value *Holder = getUnderlyingObject(Address);
    if (!Seen.insert({Holder, Variable, IsByLine}).second)
      return;
    Local Found{wrap(Holder),
                toText(Variable->getName()),
                toText(Variable->getFilename()),
                Variable->getSizeInBits().value_or(0) / 8,
                Variable->getLine(),
                At && At.getInlinedAt() ? 0 : Variable->getArg(),
                IsByLine};
    Hear(State, &Found);
  };
  for (const Instruction &I : instructions(unwrap<Function>(F))) {
    for (const DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
      if (const Value *Address = addressIn(Record); Address && Address->getType()->isPointerTy())
        Tell(Address, Record.getVariable(), Record.getDebugLoc(), false);

    const auto *Start = dyn_cast<IntrinsicInst>(&I);
    const DebugLoc &At = I.getDebugLoc();
    if (!Start || Start->getIntrinsicID() != Intrinsic::lifetime_start || !At)
      continue;
    for (const MDNode *Node : At->getScope()->getSubprogram()->getRetainedNodes())
      if (const auto *Variable = dyn_cast<DILocalVariable>(Node))
        if (Variable->getScope() == At->getScope() && Variable->getLine() == At.getLine())
          Tell(Start->getArgOperand(Start->arg_size() - 1), Variable, At, true);
  }
}
