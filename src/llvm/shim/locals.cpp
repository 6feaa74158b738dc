// The source variables that a function's debug records place in memory.

#include "shim.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

// The twin of `RawLocal` in frame.rs.
struct Local {
  LLVMValueRef Holder;
  Text Name, File;
  uint64_t Bytes;
  uint32_t Line, Argument;
};

static const Value *addressIn(const DbgVariableRecord &Record) {
  if (Record.isDbgAssign())
    return Record.getAddress();
  bool IsAddress = Record.isDbgDeclare() || Record.getExpression()->startsWithDeref();
  return IsAddress && Record.getNumVariableLocationOps() == 1 ? Record.getVariableLocationOp(0)
                                                              : nullptr;
}

extern "C" void amdgpu_rs_locals(LLVMValueRef F, void *State, void (*Hear)(void *, const Local *)) {
  DenseSet<std::pair<const Value *, const DILocalVariable *>> Seen;
  for (const Instruction &I : instructions(unwrap<Function>(F)))
    for (const DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
      const Value *Address = addressIn(Record);
      if (!Address || !Address->getType()->isPointerTy())
        continue;
      const Value *Holder = getUnderlyingObject(Address);
      const DILocalVariable *Variable = Record.getVariable();
      if (!Seen.insert({Holder, Variable}).second)
        continue;
      bool IsInlined = Record.getDebugLoc() && Record.getDebugLoc().getInlinedAt();
      Local Found{wrap(Holder),
                  toText(Variable->getName()),
                  toText(Variable->getFilename()),
                  Variable->getSizeInBits().value_or(0) / 8,
                  Variable->getLine(),
                  IsInlined ? 0 : Variable->getArg()};
      Hear(State, &Found);
    }
}
