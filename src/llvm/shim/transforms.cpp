// Runs single passes of LLVM's.

#include "shim.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

extern "C" {

size_t amdgpu_rs_fold_callees(LLVMValueRef V) {
  auto *F = unwrap<Function>(V);
  ValueToValueMapTy Map;
  Function *Trial = CloneFunction(F, Map);
  SmallVector<std::pair<CallBase *, WeakVH>> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
      Calls.emplace_back(Call, static_cast<Value *>(Map.lookup(Call)));
  Map.clear();

  legacy::FunctionPassManager Passes(F->getParent());
  Passes.add(createSROAPass());
  Passes.add(createEarlyCSEPass());
  Passes.doInitialization();
  Passes.run(*Trial);
  Passes.doFinalization();

  size_t Folded = 0;
  for (auto &[Call, Tried] : Calls) {
    Value *Callee = Tried ? cast<CallBase>(Tried)->getCalledOperand() : nullptr;
    if (!isa_and_nonnull<Function, GlobalAlias>(Callee))
      continue;
    Call->setCalledOperand(Callee);
    Call->setMetadata(LLVMContext::MD_callees, nullptr);
    // The verifier wants a location on a direct call.
    if (DISubprogram *Scope = F->getSubprogram(); Scope && !Call->getDebugLoc())
      Call->setDebugLoc(DILocation::get(F->getContext(), 0, 0, Scope));
    ++Folded;
  }
  Trial->eraseFromParent();
  return Folded;
}

void amdgpu_rs_inline_always(LLVMModuleRef M) {
  legacy::PassManager Passes;
  Passes.add(createAlwaysInlinerLegacyPass());
  Passes.run(*unwrap(M));
}
}
