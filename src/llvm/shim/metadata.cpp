// Metadata and debug info. The C API reaches nodes only by wrapping each in a value.

#include "shim.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

static SmallVector<DIGlobalVariableExpression *, 1> debugInfoOf(const GlobalVariable &Variable) {
  SmallVector<DIGlobalVariableExpression *, 1> Entries;
  Variable.getDebugInfo(Entries);
  return Entries;
}

template <typename Node> static uint32_t sourceLine(const Node *N, Text *File) {
  if (!N)
    return 0;
  *File = toText(N->getFilename());
  return N->getLine();
}

template <typename Context>
static auto dropGuids(Module &M, Context &, int) -> decltype(void(Context::MD_unique_id)) {
  for (GlobalObject &Object : M.global_objects())
    Object.eraseMetadata(Context::MD_unique_id);
}
template <typename Context> static void dropGuids(Module &, Context &, ...) {}

extern "C" {

void amdgpu_rs_drop_guids(Module *M) { dropGuids(*M, M->getContext(), 0); }

LLVMMetadataRef amdgpu_rs_attachment(LLVMValueRef Holder, uint32_t Kind) {
  if (auto *I = dyn_cast<Instruction>(unwrap(Holder)))
    return wrap(I->getMetadata(Kind));
  auto *Object = dyn_cast<GlobalObject>(unwrap(Holder));
  return wrap(Object ? Object->getMetadata(Kind) : nullptr);
}

void amdgpu_rs_attach(LLVMValueRef Holder, uint32_t Kind, LLVMMetadataRef Attachment) {
  auto *Node = dyn_cast_or_null<MDNode>(unwrap(Attachment));
  if (auto *I = dyn_cast<Instruction>(unwrap(Holder)))
    I->setMetadata(Kind, Node);
  else if (auto *Object = dyn_cast<GlobalObject>(unwrap(Holder)))
    Object->setMetadata(Kind, Node);
}

uint32_t amdgpu_rs_node_size(LLVMMetadataRef M) {
  auto *Node = dyn_cast<MDNode>(unwrap(M));
  return Node ? Node->getNumOperands() : 0;
}

LLVMMetadataRef amdgpu_rs_node_operand(LLVMMetadataRef Node, uint32_t Index) {
  return wrap(unwrap<MDNode>(Node)->getOperand(Index).get());
}

LLVMValueRef amdgpu_rs_metadata_constant(LLVMMetadataRef M) {
  auto *Wrapper = dyn_cast<ConstantAsMetadata>(unwrap(M));
  return wrap(Wrapper ? Wrapper->getValue() : nullptr);
}

LLVMMetadataRef amdgpu_rs_new_alias_scope(LLVMContextRef Context, LLVMMetadataRef Domain) {
  MDBuilder Builder(*unwrap(Context));
  return wrap(Domain ? Builder.createAnonymousAliasScope(unwrap<MDNode>(Domain))
                     : Builder.createAnonymousAliasScopeDomain());
}

uint32_t amdgpu_rs_location_line(const DILocation *Place, uint32_t Depth, Text *File) {
  for (; Place && Depth; --Depth)
    Place = Place->getInlinedAt();
  return sourceLine(Place, File);
}

uint32_t amdgpu_rs_source_line(LLVMValueRef V, uint32_t Depth, Text *File) {
  if (auto *I = dyn_cast<Instruction>(unwrap(V)))
    return amdgpu_rs_location_line(I->getDebugLoc().get(), Depth, File);
  if (Depth)
    return 0;
  if (auto *F = dyn_cast<Function>(unwrap(V)))
    return sourceLine(F->getSubprogram(), File);
  if (auto *Variable = dyn_cast<GlobalVariable>(unwrap(V)))
    for (auto *Entry : debugInfoOf(*Variable))
      return sourceLine(Entry->getVariable(), File);
  return 0;
}

// Whether each operation of the variable's locations is DWARF's own, or marks a fragment.
bool amdgpu_rs_has_plain_locations(LLVMValueRef V) {
  for (auto *Entry : debugInfoOf(*unwrap<GlobalVariable>(V)))
    for (auto Operation : Entry->getExpression()->expr_ops())
      if (Operation.getOp() > dwarf::DW_OP_LLVM_fragment)
        return false;
  return true;
}

void amdgpu_rs_copy_debug_info(LLVMValueRef From, LLVMValueRef To, const uint64_t *Prefix,
                               size_t Size) {
  auto *Variable = unwrap<GlobalVariable>(From);
  LLVMContext &Context = Variable->getContext();
  for (auto *Entry : debugInfoOf(*Variable)) {
    SmallVector<uint64_t> Operations(Prefix, Prefix + Size);
    append_range(Operations, Entry->getExpression()->getElements());
    unwrap<GlobalVariable>(To)->addDebugInfo(DIGlobalVariableExpression::get(
        Context, Entry->getVariable(), DIExpression::get(Context, Operations)));
  }
}

Text amdgpu_rs_metadata_string(LLVMMetadataRef M) {
  auto *String = dyn_cast<MDString>(unwrap(M));
  return toText(String ? String->getString() : "");
}
}
