// Builds a new module from chosen globals of another, in time that follows what is chosen.

#include "shim.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace {

// Cloning a compile unit would clone all that it lists, so the lists are held here meanwhile.
struct Unit {
  DICompileUnit *Node;
  DICompositeTypeArray Enums;
  DITypeArray RetainedTypes;
  DIGlobalVariableExpressionArray Globals;
  DIImportedEntityArray Imports;
  DIMacroNodeArray Macros;
  // Whether some part has taken the entries that belong to no function or variable.
  bool IsClaimed = false;

  void swapLists() {
    Unit Old{Node,
             Node->getEnumTypes(),
             Node->getRetainedTypes().get(),
             Node->getGlobalVariables(),
             Node->getImportedEntities(),
             Node->getMacros()};
    Node->replaceEnumTypes(Enums);
    Node->replaceRetainedTypes(RetainedTypes);
    Node->replaceGlobalVariables(Globals);
    Node->replaceImportedEntities(Imports);
    Node->replaceMacros(Macros);
    *this = Old;
  }
};

struct Source {
  Module &Whole;
  std::vector<Unit> Units;
  SmallPtrSet<Metadata *, 16> AttachedToVariables;
};

struct Part final : ValueMaterializer {
  Source &From;
  Module Result;
  ValueToValueMapTy Map;
  // What stands in for block addresses until their functions exist, and for globals left out.
  std::vector<std::pair<GlobalVariable *, BlockAddress *>> StandIns;

  explicit Part(Source &From)
      : From(From), Result(From.Whole.getModuleIdentifier(), From.Whole.getContext()) {}

  Value *materialize(Value *V) override {
    if (!isa<GlobalValue, BlockAddress>(V))
      return nullptr;
    auto *StandIn = new GlobalVariable(
        Result, Type::getInt8Ty(V->getContext()), false, GlobalValue::ExternalLinkage, nullptr, "",
        nullptr, GlobalValue::NotThreadLocal, V->getType()->getPointerAddressSpace());
    StandIns.emplace_back(StandIn, dyn_cast<BlockAddress>(V));
    return StandIn;
  }

  Constant *map(const Constant *C) { return MapValue(C, Map, RF_None, nullptr, this); }
  MDNode *map(const MDNode *N) { return MapMetadata(N, Map, RF_None, nullptr, this); }
  bool has(const Metadata *N) { return Map.getMappedMD(N).has_value(); }

  template <typename List, typename Filter> MDTuple *mapList(List Entries, Filter Keeps) {
    SmallVector<Metadata *> Kept;
    for (auto *Entry : Entries)
      if (Entry && Keeps(Entry))
        Kept.push_back(map(Entry));
    return Kept.empty() ? nullptr : MDTuple::get(Result.getContext(), Kept);
  }

  void addUnit(Unit &U) {
    bool IsFirst = !std::exchange(U.IsClaimed, true);
    auto IfFirst = [&](auto *) { return IsFirst; };
    auto *New = cast<DICompileUnit>(map(U.Node));
    New->replaceEnumTypes(mapList(U.Enums, IfFirst));
    New->replaceRetainedTypes(mapList(U.RetainedTypes, IfFirst));
    New->replaceMacros(mapList(U.Macros, IfFirst));
    New->replaceImportedEntities(mapList(U.Imports, [&](DIImportedEntity *Import) {
      return IsFirst || Import->getTag() == dwarf::DW_TAG_imported_module;
    }));
    New->replaceGlobalVariables(mapList(U.Globals, [&](Metadata *Global) {
      return has(Global) || (IsFirst && !From.AttachedToVariables.contains(Global));
    }));
    Result.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(New);
  }
};

} // namespace

extern "C" {

LLVMModuleRef amdgpu_rs_duplicate_module(LLVMModuleRef M) {
  return wrap(CloneModule(*unwrap(M)).release());
}

Source *amdgpu_rs_open_source(LLVMModuleRef M) {
  auto *From = new Source{*unwrap(M), {}, {}};
  if (NamedMDNode *Units = From->Whole.getNamedMetadata("llvm.dbg.cu"))
    for (MDNode *Node : Units->operands())
      if (auto *Compiled = dyn_cast<DICompileUnit>(Node))
        From->Units.emplace_back(Unit{Compiled, {}, {}, {}, {}, {}}).swapLists();
  SmallVector<MDNode *> Attached;
  for (GlobalVariable &Variable : From->Whole.globals())
    Variable.getMetadata(LLVMContext::MD_dbg, Attached);
  From->AttachedToVariables.insert(Attached.begin(), Attached.end());
  return From;
}

void amdgpu_rs_close_source(Source *From) {
  for (Unit &U : reverse(From->Units))
    U.swapLists();
  delete From;
}

Part *amdgpu_rs_new_part(Source *From) {
  auto *P = new Part(*From);
  P->Result.setSourceFileName(From->Whole.getSourceFileName());
  P->Result.setDataLayout(From->Whole.getDataLayout());
  P->Result.setTargetTriple(From->Whole.getTargetTriple());
#if LLVM_VERSION_MAJOR < 21
  P->Result.IsNewDbgInfoFormat = From->Whole.IsNewDbgInfoFormat;
#endif
  return P;
}

void amdgpu_rs_delete_part(Part *P) { delete P; }

LLVMModuleRef amdgpu_rs_part_module(Part *P) { return wrap(&P->Result); }

// A global like the original, with no contents yet. An alias or ifunc that is to get none becomes a
// function or variable.
LLVMValueRef amdgpu_rs_part_add(Part *P, LLVMValueRef Original, Text Name, bool WillDefine) {
  auto *Old = unwrap<GlobalValue>(Original);
  Type *Ty = Old->getValueType();
  unsigned Space = Old->getAddressSpace();
  auto Linkage = WillDefine || Old->isDeclaration() ? Old->getLinkage() : Old->ExternalLinkage;
  GlobalValue *New;
  if (WillDefine && isa<GlobalAlias>(Old)) {
    New = GlobalAlias::create(Ty, Space, Linkage, Name.str(), &P->Result);
  } else if (WillDefine && isa<GlobalIFunc>(Old)) {
    New = GlobalIFunc::create(Ty, Space, Linkage, Name.str(), nullptr, &P->Result);
  } else if (auto *Signature = dyn_cast<FunctionType>(Ty); Signature && !isa<GlobalVariable>(Old)) {
    Function *F = Function::Create(Signature, Linkage, Space, Name.str(), &P->Result);
    if (auto *Named = dyn_cast<Function>(Old->stripPointerCastsAndAliases());
        Named && Named->getFunctionType() == Signature) {
      F->setCallingConv(Named->getCallingConv());
      F->setAttributes(Named->getAttributes());
      F->setAlignment(Named->getAlign());
    }
    New = F;
  } else {
    auto *Variable = new GlobalVariable(P->Result, Ty, false, Linkage, nullptr, Name.str(), nullptr,
                                        Old->getThreadLocalMode(), Space);
    if (auto *OldVariable = dyn_cast<GlobalVariable>(Old)) {
      Variable->copyAttributesFrom(OldVariable);
      Variable->setConstant(OldVariable->isConstant());
      Variable->setMetadata(LLVMContext::MD_absolute_symbol,
                            OldVariable->getMetadata(LLVMContext::MD_absolute_symbol));
    } else {
      Variable->setAlignment(Align(1));
    }
    New = Variable;
  }
  New->setVisibility(Old->getVisibility());
  New->setUnnamedAddr(Old->getUnnamedAddr());
  New->setDSOLocal(Old->isDSOLocal());
  return wrap(New);
}

void amdgpu_rs_part_map(Part *P, LLVMValueRef Original, LLVMValueRef New) {
  P->Map[unwrap(Original)] = unwrap(New);
}

void amdgpu_rs_part_fill(Part *P, LLVMValueRef Original, LLVMValueRef Target, bool WithMetadata) {
  auto *Old = unwrap<GlobalValue>(Original), *New = unwrap<GlobalValue>(Target);
  if (auto *Alias = dyn_cast<GlobalAlias>(Old))
    return cast<GlobalAlias>(New)->setAliasee(P->map(Alias->getAliasee()));
  if (auto *IFunc = dyn_cast<GlobalIFunc>(Old))
    return cast<GlobalIFunc>(New)->setResolver(P->map(IFunc->getResolver()));
  if (auto *F = dyn_cast<Function>(Old); F && !F->isDeclaration()) {
    for (auto [OldArgument, NewArgument] : zip(F->args(), cast<Function>(New)->args())) {
      NewArgument.setName(OldArgument.getName());
      P->Map[&OldArgument] = &NewArgument;
    }
    SmallVector<ReturnInst *> Returns;
    CloneFunctionInto(cast<Function>(New), F, P->Map, CloneFunctionChangeType::ClonedModule,
                      Returns, "", nullptr, nullptr, P);
    // A small map is a fast one, and nothing outside the function can name these.
    for (BasicBlock &Block : *F)
      for (Instruction &I : Block)
        P->Map.erase(&I);
    return;
  }
  if (auto *Variable = dyn_cast<GlobalVariable>(Old); Variable && Variable->hasInitializer())
    cast<GlobalVariable>(New)->setInitializer(P->map(Variable->getInitializer()));
  if (!WithMetadata)
    return;
  SmallVector<std::pair<unsigned, MDNode *>> Attachments;
  cast<GlobalObject>(Old)->getAllMetadata(Attachments);
  cast<GlobalObject>(New)->clearMetadata();
  for (auto [Kind, Node] : Attachments)
    cast<GlobalObject>(New)->addMetadata(Kind, *P->map(Node));
}

void amdgpu_rs_part_join_comdat(Part *P, LLVMValueRef Original, LLVMValueRef New) {
  auto *Old = dyn_cast<GlobalObject>(unwrap(Original));
  if (!Old || !Old->hasComdat())
    return;
  Comdat *Group = P->Result.getOrInsertComdat(Old->getComdat()->getName());
  Group->setSelectionKind(Old->getComdat()->getSelectionKind());
  unwrap<GlobalObject>(New)->setComdat(Group);
}

void amdgpu_rs_redirect_calls(LLVMValueRef From, LLVMValueRef To) {
  for (Use &U : make_early_inc_range(unwrap(From)->uses())) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    if (Call ? Call->isCallee(&U) : isa<GlobalAlias>(U.getUser()))
      U.set(unwrap(To));
  }
}

// Copies the descriptions of variables that are local to the part's functions, or to no function.
bool amdgpu_rs_part_describe(Part *P, LLVMValueRef Original, LLVMValueRef New, bool WithUnscoped) {
  SmallVector<DIGlobalVariableExpression *> Descriptions;
  unwrap<GlobalVariable>(Original)->getDebugInfo(Descriptions);
  for (DIGlobalVariableExpression *Description : Descriptions) {
    auto *Scope = dyn_cast_or_null<DILocalScope>(Description->getVariable()->getScope());
    if (Scope ? P->has(Scope->getSubprogram()) : WithUnscoped)
      unwrap<GlobalVariable>(New)->addMetadata(LLVMContext::MD_dbg, *P->map(Description));
  }
  return unwrap<GlobalVariable>(New)->hasMetadata();
}

// Copies a named list, but for the entries about a global that the part lacks.
void amdgpu_rs_part_copy_list(Part *P, Text Name) {
  auto IsMissing = [&](const MDOperand &Operand) {
    auto *Global = mdconst::dyn_extract_or_null<GlobalValue>(Operand);
    auto *New = Global ? cast_or_null<GlobalValue>(P->Map.lookup(Global)) : nullptr;
    return Global && (!New || New->isDeclaration() != Global->isDeclaration());
  };
  if (NamedMDNode *List = P->From.Whole.getNamedMetadata(Name.str()))
    for (MDNode *Entry : List->operands())
      if (none_of(Entry->operands(), IsMissing))
        P->Result.getOrInsertNamedMetadata(Name.str())->addOperand(P->map(Entry));
}

// Lists the compile units that the part refers to, and on request those that no part has taken.
void amdgpu_rs_part_add_units(Part *P, bool WithUnclaimed) {
  auto IsWanted = [&](Unit &U) {
    return (WithUnclaimed && !U.IsClaimed) || P->has(U.Node) ||
           any_of(U.Globals, [&](Metadata *Global) { return P->has(Global); });
  };
  // One unit's lists may refer to another unit.
  SmallPtrSet<DICompileUnit *, 8> Added;
  for (bool HasGrown = true; std::exchange(HasGrown, false);)
    for (Unit &U : P->From.Units)
      if (!Added.contains(U.Node) && IsWanted(U)) {
        HasGrown = Added.insert(U.Node).second;
        P->addUnit(U);
      }
}

// Fails if code or data refers to something that was left out. Metadata just loses the reference.
bool amdgpu_rs_part_write(Part *P, Sink Out) {
  for (auto [StandIn, Address] : P->StandIns) {
    if (Value *Block = Address ? P->Map.lookup(Address->getBasicBlock()) : nullptr)
      StandIn->replaceAllUsesWith(BlockAddress::get(cast<BasicBlock>(Block)));
    StandIn->removeDeadConstantUsers();
    if (!StandIn->use_empty())
      return false;
    StandIn->replaceAllUsesWith(PoisonValue::get(StandIn->getType()));
    StandIn->eraseFromParent();
  }
  P->StandIns.clear();
  SmallString<0> Bytes;
  raw_svector_ostream OS(Bytes);
  WriteBitcodeToFile(P->Result, OS);
  Out.append(Bytes);
  return true;
}
}
