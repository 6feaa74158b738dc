// Modules, globals, types and instructions.

#include "shim.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

// The twin of `Fence` in instruction.rs.
struct Fence {
  bool Releases;
  bool Acquires;
  Text Scope;
};

// The twin of `Traits` in instruction.rs.
struct Traits {
  uint32_t Opcode, Predicate, Flags, Type, Bits, Line, Column;
};

// From LLVM 23, a module's assembly is a list of fragments, each with a GPU and features of its
// own.
[[maybe_unused]] static void appendAssembly(const std::string &Whole, Sink Out) {
  Out.append(Whole);
}
template <typename Fragment> static void appendAssembly(ArrayRef<Fragment> Fragments, Sink Out) {
  for (const Fragment &Each : Fragments)
    Out.append(Each.Asm);
}

extern "C" {

Text amdgpu_rs_opcode_name(LLVMValueRef V) {
  return toText(unwrap<Instruction>(V)->getOpcodeName());
}

Traits amdgpu_rs_instruction_traits(Instruction *I) {
  auto *Compare = dyn_cast<CmpInst>(I);
  const DebugLoc &Place = I->getDebugLoc();
  return {I->getOpcode(),
          Compare ? uint32_t(Compare->getPredicate()) : I->isVolatile(),
          I->getRawSubclassOptionalData(),
          I->getType()->getTypeID(),
          I->getType()->getScalarSizeInBits(),
          Place ? Place.getLine() : 0,
          Place ? Place.getCol() : 0};
}

Text amdgpu_rs_packed_data(Constant *C) {
  auto *Packed = dyn_cast<ConstantDataSequential>(C);
  return toText(Packed ? Packed->getRawDataValues() : "");
}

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

Fence amdgpu_rs_describe_fence(LLVMValueRef V) {
  auto *I = unwrap<FenceInst>(V);
  SmallVector<StringRef> Scopes;
  I->getContext().getSyncScopeNames(Scopes);
  return {isReleaseOrStronger(I->getOrdering()), isAcquireOrStronger(I->getOrdering()),
          toText(Scopes[I->getSyncScopeID()])};
}

bool amdgpu_rs_is_atomic(Instruction *I) { return I->isAtomic(); }

// From LLVM 22 the values are no operands, and before it the C API has no other way to them.
LLVMValueRef amdgpu_rs_case_value(Instruction *I, uint32_t Successor) {
  auto *Switch = dyn_cast<SwitchInst>(I);
  if (!Switch || Successor == 0 || Successor >= Switch->getNumSuccessors())
    return nullptr;
  return wrap(SwitchInst::CaseIt::fromSuccessorIndex(Switch, Successor)->getCaseValue());
}

LLVMTypeRef amdgpu_rs_byref_type(LLVMValueRef V, uint64_t *Alignment) {
  auto *Parameter = dyn_cast<Argument>(unwrap(V));
  if (!Parameter || !Parameter->hasByRefAttr())
    return nullptr;
  *Alignment = Parameter->getParamAlign() ? Parameter->getParamAlign()->value() : 0;
  return wrap(Parameter->getParamByRefType());
}

bool amdgpu_rs_is_simple_load(LLVMValueRef V) {
  auto *Load = dyn_cast<LoadInst>(unwrap(V));
  return Load && Load->isSimple();
}

bool amdgpu_rs_argument_has(LLVMValueRef V, Text Name) {
  auto *Parameter = dyn_cast<Argument>(unwrap(V));
  return Parameter && Parameter->hasAttribute(Attribute::getAttrKindFromName(Name.str()));
}

bool amdgpu_rs_is_exact(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isDefinitionExact(); }

bool amdgpu_rs_is_hidden(LLVMValueRef G) { return unwrap<GlobalValue>(G)->hasHiddenVisibility(); }

Text amdgpu_rs_comdat_name(LLVMValueRef G) {
  const Comdat *Group = unwrap<GlobalValue>(G)->getComdat();
  return toText(Group ? Group->getName() : "");
}

void amdgpu_rs_rename_comdat(GlobalValue *G, Text Name) {
  if (auto *Object = dyn_cast<GlobalObject>(G); Object && Object->hasComdat()) {
    Comdat *New = G->getParent()->getOrInsertComdat(Name.str());
    New->setSelectionKind(Object->getComdat()->getSelectionKind());
    Object->setComdat(New);
  }
}

Text amdgpu_rs_section_name(LLVMValueRef G) { return toText(unwrap<GlobalValue>(G)->getSection()); }

bool amdgpu_rs_is_used_besides_calls(LLVMValueRef F, bool IgnoreHarmless) {
  return unwrap<Function>(F)->hasAddressTaken(nullptr, /*IgnoreCallbackUses=*/false,
                                              /*IgnoreAssumeLikeCalls=*/true,
                                              /*IgnoreLLVMUsed=*/IgnoreHarmless,
                                              /*IgnoreARCAttachedCall=*/false,
                                              /*IgnoreCastedDirectCall=*/IgnoreHarmless);
}

// The C API ends the process if there are several fragments.
void amdgpu_rs_module_assembly(const Module *M, Sink Out) {
  appendAssembly(M->getModuleInlineAsm(), Out);
}

Text amdgpu_rs_assembly_text(LLVMValueRef V) {
  auto *Assembly = dyn_cast<InlineAsm>(unwrap(V));
  return toText(Assembly ? StringRef(Assembly->getAsmString()) : "");
}

LLVMValueRef amdgpu_rs_block_address_function(LLVMValueRef V) {
  auto *Address = dyn_cast<BlockAddress>(unwrap(V));
  return wrap(Address ? Address->getFunction() : nullptr);
}

void amdgpu_rs_write_bitcode(LLVMModuleRef M, Sink Out) {
  SmallString<0> Bytes;
  raw_svector_ostream OS(Bytes);
  WriteBitcodeToFile(*unwrap(M), OS);
  Out.append(Bytes);
}

// The C API copies a bundle out, and does not say where its operands are.
Text amdgpu_rs_bundle_tag(LLVMValueRef V, uint32_t Operand, uint32_t *First) {
  auto *Call = unwrap<CallBase>(V);
  if (!Call->isBundleOperand(Operand))
    return toText("");
  auto &Bundle = Call->getBundleOpInfoForOperand(Operand);
  *First = Bundle.Begin;
  return toText(Bundle.Tag->getKey());
}

void amdgpu_rs_ignore_bundle_operand(LLVMValueRef V, uint32_t Operand) {
  if (auto *Assume = dyn_cast<AssumeInst>(unwrap(V)); Assume && Assume->isBundleOperand(Operand))
    Value::dropDroppableUse(Assume->getOperandUse(Operand));
}

// The C API cannot name an attribute's kind.
void amdgpu_rs_attribute_names(LLVMValueRef V, uint32_t Index, Sink Out) {
  auto *F = dyn_cast<Function>(unwrap(V));
  AttributeList All = F ? F->getAttributes() : unwrap<CallBase>(V)->getAttributes();
  for (Attribute One : All.getAttributes(Index))
    if (!One.isStringAttribute()) {
      Out.append(Attribute::getNameFromAttrKind(One.getKindAsEnum()));
      Out.append(" ");
    }
}
}
