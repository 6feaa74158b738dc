// What decides whether a global can be moved or copied to another module, and what it costs there.

#include "shim.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" {

bool amdgpu_rs_is_exact(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isDefinitionExact(); }

bool amdgpu_rs_has_global_unnamed_addr(LLVMValueRef G) {
  return unwrap<GlobalValue>(G)->hasGlobalUnnamedAddr();
}

bool amdgpu_rs_is_used_besides_calls(LLVMValueRef F, bool IgnoreHarmless) {
  return unwrap<Function>(F)->hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                                              /*IgnoreAssumeLikeCalls=*/true,
                                              /*IgnoreLLVMUsed=*/IgnoreHarmless,
                                              /*IgnoreARCAttachedCall=*/false,
                                              /*IgnoreCastedDirectCall=*/IgnoreHarmless);
}

Text amdgpu_rs_comdat_name(LLVMValueRef G) {
  const Comdat *Group = unwrap<GlobalValue>(G)->getComdat();
  return toText(Group ? Group->getName() : "");
}

Text amdgpu_rs_section_name(LLVMValueRef G) { return toText(unwrap<GlobalValue>(G)->getSection()); }

Text amdgpu_rs_assembly_text(LLVMValueRef V) {
  auto *Assembly = dyn_cast<InlineAsm>(unwrap(V));
  return toText(Assembly ? StringRef(Assembly->getAsmString()) : "");
}

LLVMValueRef amdgpu_rs_block_address_function(LLVMValueRef V) {
  auto *Address = dyn_cast<BlockAddress>(unwrap(V));
  return wrap(Address ? Address->getFunction() : nullptr);
}

uint64_t amdgpu_rs_code_size(TargetMachine *Machine, LLVMValueRef V, uint64_t IfUnknown) {
  auto *F = unwrap<Function>(V);
  TargetTransformInfo Costs = Machine ? Machine->getTargetTransformInfo(*F)
                                      : TargetTransformInfo(F->getParent()->getDataLayout());
  uint64_t Size = 0;
  for (Instruction &I : instructions(F)) {
    InstructionCost Cost = Costs.getInstructionCost(&I, TargetTransformInfo::TCK_CodeSize);
    // The getter returns an optional before LLVM 21.
    Size += Cost.isValid() ? *std::optional<int64_t>(Cost.getValue()) : IfUnknown;
  }
  return Size;
}
}
