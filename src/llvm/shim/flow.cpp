// Facts about control flow and synchronization.

#include "shim.h"

#include "llvm/Analysis/UniformityAnalysis.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// The twin of `Fence` in flow.rs.
struct Fence {
  bool Releases;
  bool Acquires;
  Text Scope;
};

extern "C" {

bool amdgpu_rs_has_divergent_terminator(const Host *H, LLVMValueRef Terminator) {
  BasicBlock &Block = *unwrap<Instruction>(Terminator)->getParent();
  Function &F = *Block.getParent();
  auto &Proxy = H->Analyses->getResult<FunctionAnalysisManagerModuleProxy>(*F.getParent());
  return Proxy.getManager().getResult<UniformityInfoAnalysis>(F).hasDivergentTerminator(Block);
}

void amdgpu_rs_subtarget_features(const Host *H, LLVMValueRef F, Sink Out) {
  if (!H->Machine)
    return;
  const TargetSubtargetInfo &Subtarget = *H->Machine->getSubtargetImpl(*unwrap<Function>(F));
  for (const SubtargetFeatureKV &Feature : Subtarget.getAllProcessorFeatures())
    if (Subtarget.hasFeature(Feature.Value)) {
      Out.append(Feature.Key);
      Out.append(" ");
    }
}

Fence amdgpu_rs_describe_fence(LLVMValueRef V) {
  auto *I = unwrap<FenceInst>(V);
  SmallVector<StringRef> Scopes;
  I->getContext().getSyncScopeNames(Scopes);
  return {isReleaseOrStronger(I->getOrdering()), isAcquireOrStronger(I->getOrdering()),
          toText(Scopes[I->getSyncScopeID()])};
}

bool amdgpu_rs_is_simple_load(LLVMValueRef V) {
  auto *Load = dyn_cast<LoadInst>(unwrap(V));
  return Load && Load->isSimple();
}

bool amdgpu_rs_argument_has(LLVMValueRef V, Text Name) {
  auto *Parameter = dyn_cast<Argument>(unwrap(V));
  return Parameter && Parameter->hasAttribute(Attribute::getAttrKindFromName(Name.str()));
}

Text amdgpu_rs_metadata_string(LLVMMetadataRef M) {
  auto *String = dyn_cast<MDString>(unwrap(M));
  return toText(String ? String->getString() : "");
}
}
