// What decides whether a global can be moved or copied to another module, and what it costs there.

#include "shim.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Pass.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

extern "C" {

bool amdgpu_rs_is_exact(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isDefinitionExact(); }

bool amdgpu_rs_is_hidden(LLVMValueRef G) { return unwrap<GlobalValue>(G)->hasHiddenVisibility(); }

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

void amdgpu_rs_write_bitcode(LLVMModuleRef M, Sink Out) {
  SmallString<0> Bytes;
  raw_svector_ostream OS(Bytes);
  WriteBitcodeToFile(*unwrap(M), OS);
  Out.append(Bytes);
}

void amdgpu_rs_processor_features(TargetMachine *Machine, Text Cpu, Text Flags, Sink Out) {
  if (!Machine)
    return;
  // LLVM would print a warning for each name that it does not know.
  MCSubtargetInfo Info(*Machine->getMCSubtargetInfo());
  StringRef Known = Info.isCPUStringValid(Cpu.str()) ? Cpu.str() : StringRef();
  Info.setDefaultFeatures(Known, Known, "");
  auto Features = Info.getAllProcessorFeatures();
  for (StringRef Flag : split(Flags.str(), ','))
    if (any_of(Features, [&](auto &Feature) { return Flag.substr(1) == Feature.Key; }))
      Info.ApplyFeatureFlag(Flag);
  for (const SubtargetFeatureKV &Feature : Features)
    if (Info.hasFeature(Feature.Value)) {
      Out.append(Feature.Key);
      Out.append(" ");
    }
}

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
