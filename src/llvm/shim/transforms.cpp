// Runs single passes and utilities of LLVM's.

#include "shim.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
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

// GlobalDCE, for which the globals in `Also` count as discardable.
void amdgpu_rs_erase_dead_globals(Module *M, GlobalValue *const *Also, size_t Count) {
  SmallVector<std::pair<WeakVH, GlobalValue::LinkageTypes>> Changed;
  for (GlobalValue *Global : ArrayRef(Also, Count))
    if (!Global->isDiscardableIfUnused()) {
      Changed.emplace_back(Global, Global->getLinkage());
      Global->setLinkage(GlobalValue::LinkOnceODRLinkage);
    }
  ModuleAnalysisManager None;
  GlobalDCEPass().run(*M, None);
  for (auto &[Survivor, Linkage] : Changed)
    if (Survivor)
      cast<GlobalValue>(Survivor)->setLinkage(Linkage);
}

// Also drops the flag that says there is debug info, which would have the bitcode reader verify the
// module.
void amdgpu_rs_strip_debug_info(Module *M) {
  StripDebugInfo(*M);
  NamedMDNode *Flags = M->getModuleFlagsMetadata();
  if (!Flags)
    return;
  SmallVector<MDNode *> All(Flags->operands());
  Flags->clearOperands();
  for (MDNode *Flag : All)
    if (cast<MDString>(Flag->getOperand(1))->getString() != "Debug Info Version")
      Flags->addOperand(Flag);
}

bool amdgpu_rs_tracks_only_locations(Module *M) {
  // This range leaves out the units that emit nothing.
  return M->getNamedMetadata("llvm.dbg.cu") && M->debug_compile_units().empty();
}

// A function that the optimizer leaves alone, and that calls each of `Callees` with unknown
// arguments.
LLVMValueRef amdgpu_rs_add_opaque_caller(Module *M, Text Name, Function *const *Callees,
                                         size_t Count) {
  IRBuilder<> B(M->getContext());
  auto *Signature = FunctionType::get(B.getVoidTy(), {B.getPtrTy()}, false);
  Function *Caller = Function::Create(Signature, Function::InternalLinkage, Name.str(), M);
  for (auto Kind :
       {Attribute::OptimizeNone, Attribute::NoInline, Attribute::NoRecurse, Attribute::Convergent})
    Caller->addFnAttr(Kind);
  B.SetInsertPoint(BasicBlock::Create(M->getContext(), "", Caller));
  for (Function *Callee : ArrayRef(Callees, Count)) {
    SmallVector<Value *> Arguments;
    for (Argument &Parameter : Callee->args())
      Arguments.push_back(
          B.CreateLoad(Parameter.getType(), Caller->getArg(0), /*isVolatile=*/true));
    CallInst *Call = B.CreateCall(Callee, Arguments);
    Call->setCallingConv(Callee->getCallingConv());
    Call->setAttributes(Callee->getAttributes().removeFnAttributes(M->getContext()));
    Call->addFnAttr(Attribute::NoInline);
    if (!Call->getType()->isVoidTy())
      B.CreateStore(Call, Caller->getArg(0), /*isVolatile=*/true);
  }
  B.CreateRetVoid();
  return wrap(Caller);
}

void amdgpu_rs_inline_always(LLVMModuleRef M) {
  legacy::PassManager Passes;
  Passes.add(createAlwaysInlinerLegacyPass());
  Passes.run(*unwrap(M));
}
}
