// Values, types and instructions.

#include "shim.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

extern "C" {

void amdgpu_rs_demangle(Text Name, Sink Out) { Out.append(demangle(Name.str())); }

void amdgpu_rs_print_operand(LLVMValueRef V, Sink Out) {
  std::string Spelling;
  raw_string_ostream OS(Spelling);
  unwrap(V)->printAsOperand(OS, /*PrintType=*/false);
  Out.append(Spelling);
}

Text amdgpu_rs_target_type_name(LLVMTypeRef T) {
  auto *Target = dyn_cast<TargetExtType>(unwrap(T));
  return toText(Target ? Target->getName() : "");
}

LLVMValueRef amdgpu_rs_find_global(LLVMModuleRef M, Text Name) {
  return wrap(unwrap(M)->getNamedValue(Name.str()));
}

uint32_t amdgpu_rs_globals_address_space(LLVMModuleRef M) {
  return unwrap(M)->getDataLayout().getDefaultGlobalsAddressSpace();
}

bool amdgpu_rs_is_interposable(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isInterposable(); }

uint64_t amdgpu_rs_pointer_alignment(LLVMValueRef G) {
  auto *Global = unwrap<GlobalValue>(G);
  return Global->getPointerAlignment(Global->getParent()->getDataLayout()).value();
}

void amdgpu_rs_set_alignment(LLVMValueRef G, uint64_t Bytes) {
  unwrap<GlobalVariable>(G)->setAlignment(Align(Bytes));
}

// Does what removeDeadConstantUsers and eraseFromParent do, but the former recurses.
bool amdgpu_rs_erase_if_unused(LLVMValueRef G) {
  auto *Global = unwrap<GlobalValue>(G);
  SmallVector<Constant *> Path{Global};
  while (Path.size() > 1 || !Global->use_empty()) {
    if (Path.back()->use_empty()) {
      Path.pop_back_val()->destroyConstant();
      continue;
    }
    auto *User = dyn_cast<Constant>(Path.back()->user_back());
    if (!User || isa<GlobalValue>(User))
      return false;
    Path.push_back(User);
  }
  Global->eraseFromParent();
  return true;
}

bool amdgpu_rs_constant_gep_offset(LLVMModuleRef M, LLVMValueRef V, int64_t *Bytes) {
  auto *GEP = dyn_cast<GEPOperator>(unwrap(V));
  if (!GEP)
    return false;
  const DataLayout &Layout = unwrap(M)->getDataLayout();
  APInt Offset(Layout.getIndexSizeInBits(GEP->getPointerAddressSpace()), 0);
  if (!GEP->accumulateConstantOffset(Layout, Offset))
    return false;
  *Bytes = Offset.sextOrTrunc(64).getSExtValue();
  return true;
}

bool amdgpu_rs_is_immediate_argument(LLVMValueRef V, uint32_t Index) {
  auto *Call = unwrap<CallBase>(V);
  return Index < Call->arg_size() && Call->paramHasAttr(Index, Attribute::ImmArg);
}

void amdgpu_rs_position_builder(LLVMBuilderRef B, LLVMValueRef Before, LLVMValueRef LocatedLike) {
  unwrap(B)->SetInsertPoint(unwrap<Instruction>(Before));
  unwrap(B)->SetCurrentDebugLocation(LocatedLike ? unwrap<Instruction>(LocatedLike)->getDebugLoc()
                                                 : DebugLoc());
}

LLVMValueRef amdgpu_rs_expression_as_instruction(LLVMValueRef Expression) {
  return wrap(unwrap<ConstantExpr>(Expression)->getAsInstruction());
}

LLVMValueRef amdgpu_rs_new_insertion(LLVMValueRef Aggregate, LLVMValueRef Element, uint32_t Index) {
  Value *Into = unwrap(Aggregate);
  if (!Into->getType()->isVectorTy())
    return wrap(InsertValueInst::Create(Into, unwrap(Element), Index));
  Value *Lane = ConstantInt::get(Type::getInt32Ty(Into->getContext()), Index);
  return wrap(InsertElementInst::Create(Into, unwrap(Element), Lane));
}
}
