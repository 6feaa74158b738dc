// LLVM's analyses.

#include "shim.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Target/TargetMachine.h"

#include <atomic>

using namespace llvm;

namespace {

// Its only result is whether it has been invalidated.
struct Revision : AnalysisInfoMixin<Revision> {
  static inline AnalysisKey Key;
  struct Result {
    uint64_t Number;
  };

  static StringRef name() { return "amdgpu-rs::ResourceUsageAnalysis"; }

  Result run(Module &, ModuleAnalysisManager &) {
    static std::atomic<uint64_t> Next;
    return {Next++};
  }
};

} // namespace

extern "C" {

uint64_t amdgpu_rs_revision(ModuleAnalysisManager *Analyses, LLVMModuleRef M) {
  Analyses->registerPass([] { return Revision(); });
  return Analyses->getResult<Revision>(*unwrap(M)).Number;
}

bool amdgpu_rs_has_divergent_terminator(const Host *H, LLVMValueRef Terminator) {
  BasicBlock &Block = *unwrap<Instruction>(Terminator)->getParent();
  Function &F = *Block.getParent();
  auto &Proxy = H->Analyses->getResult<FunctionAnalysisManagerModuleProxy>(*F.getParent());
  return Proxy.getManager().getResult<UniformityInfoAnalysis>(F).hasDivergentTerminator(Block);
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
