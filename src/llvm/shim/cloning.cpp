// Builds a new module from chosen globals of another, in time that follows what is chosen.

#include "shim.h"
#include "variants.h"

#include "llvm-c/Core.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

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
  // The `using namespace` directives among the imports, which every part needs.
  SmallVector<DIImportedEntity *> ImportedModules = {};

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
  SmallPtrSet<DIGlobalVariable *, 16> WithStorage;
  // For each description of a variable, the compile unit that lists it.
  DenseMap<const MDNode *, Unit *> UnitOf = DenseMap<const MDNode *, Unit *>();

  SmallVector<DIGlobalVariableExpression *> withoutStorage(const Unit &U) const {
    SmallVector<DIGlobalVariableExpression *> Found;
    for (DIGlobalVariableExpression *Global : U.Globals)
      if (Global && !WithStorage.contains(Global->getVariable()))
        Found.push_back(Global);
    return Found;
  }
};

struct Part final : ValueMaterializer {
  Source &From;
  std::unique_ptr<Module> Owned;
  Module &Result;
  ValueToValueMapTy Map;
  bool NamesInstructions = true;
  // What stands in for block addresses until their functions exist, and for globals left out.
  std::vector<std::pair<GlobalVariable *, BlockAddress *>> StandIns;

  explicit Part(Source &From)
      : From(From),
        Owned(std::make_unique<Module>(From.Whole.getModuleIdentifier(), From.Whole.getContext())),
        Result(*Owned) {
    Result.setSourceFileName(From.Whole.getSourceFileName());
    Result.setDataLayout(From.Whole.getDataLayout());
    Result.setTargetTriple(From.Whole.getTargetTriple());
    copyDebugFormat(Result, From.Whole, 0);
  }

  Value *materialize(Value *V) override {
    if (auto *Alias = dyn_cast<GlobalAlias>(V))
      return map(Alias->getAliasee());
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

  // Does what CloneFunctionInto does, but that spends half its time tracking each instruction.
  void copyBody(Function &Old, Function &New) {
    New.copyAttributesFrom(&Old);
    New.copyMetadata(&Old, 0);
    for (auto [OldArgument, NewArgument] : zip(Old.args(), New.args())) {
      NewArgument.setName(OldArgument.getName());
      Map[&OldArgument] = &NewArgument;
    }
    DenseMap<Value *, Value *> Copies;
    for (BasicBlock &OldBlock : Old) {
      BasicBlock *Block = BasicBlock::Create(New.getContext(), OldBlock.getName(), &New);
      Map[&OldBlock] = Block;
      for (Instruction &I : OldBlock) {
        Instruction *Copy = I.clone();
        Copy->insertInto(Block, Block->end());
        Copy->cloneDebugInfoFrom(&I);
        if (NamesInstructions && I.hasName())
          Copy->setName(I.getName());
        if (I.isUsedByMetadata())
          Map[&I] = Copy;
        Copies[&I] = Copy;
      }
    }
    for (Instruction &Copy : instructions(New))
      for (Use &Operand : Copy.operands())
        if (isa<Instruction>(Operand))
          Operand = Copies[Operand];
    RemapFunction(New, Map, RF_IgnoreMissingLocals, nullptr, this);
  }

  // Fails if code or data refers to something that was left out. Metadata just loses the reference.
  bool removeStandIns() {
    for (auto [StandIn, Address] : std::exchange(StandIns, {})) {
      if (Value *Block = Address ? Map.lookup(Address->getBasicBlock()) : nullptr)
        StandIn->replaceAllUsesWith(BlockAddress::get(cast<BasicBlock>(Block)));
      StandIn->removeDeadConstantUsers();
      if (!StandIn->use_empty())
        return false;
      // Poison in its place would make a node distinct or not by what earlier parts left behind.
      StandIn->eraseFromParent();
    }
    return true;
  }

  template <typename List, typename Filter> MDTuple *mapList(List Entries, Filter Keeps) {
    SmallVector<Metadata *> Kept;
    for (auto *Entry : Entries)
      if (Entry && Keeps(Entry))
        Kept.push_back(map(Entry));
    return Kept.empty() ? nullptr : MDTuple::get(Result.getContext(), Kept);
  }

  // The "CG Profile" flag lists calls, and may name only functions that the part has.
  MDNode *mapEntry(MDNode *Entry) {
    auto *Key =
        Entry->getNumOperands() == 3 ? dyn_cast_or_null<MDString>(Entry->getOperand(1)) : nullptr;
    auto *Edges = Key ? dyn_cast_or_null<MDNode>(Entry->getOperand(2)) : nullptr;
    if (!Edges || Key->getString() != "CG Profile")
      return map(Entry);
    auto IsMissing = [&](const MDOperand &End) {
      auto *Named = mdconst::dyn_extract_or_null<Constant>(End);
      return Named && isa<GlobalValue>(Named->stripPointerCasts()) &&
             !Map.count(Named->stripPointerCasts());
    };
    SmallVector<Metadata *> Kept;
    for (const MDOperand &Operand : Edges->operands())
      if (auto *Edge = dyn_cast_or_null<MDNode>(Operand);
          Edge && none_of(Edge->operands(), IsMissing))
        Kept.push_back(map(Edge));
    LLVMContext &Context = Result.getContext();
    return MDTuple::get(Context,
                        {Entry->getOperand(0).get(), Key, MDTuple::getDistinct(Context, Kept)});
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
    New->replaceGlobalVariables(mapList(U.Globals, [&](DIGlobalVariableExpression *Global) {
      DIGlobalVariable *Variable = Global->getVariable();
      return has(Variable) || (IsFirst && !From.WithStorage.contains(Variable));
    }));
    Result.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(New);
  }
};

} // namespace

extern "C" {

Source *amdgpu_rs_open_source(LLVMModuleRef M) {
  auto *From = new Source{*unwrap(M), {}, {}};
  if (NamedMDNode *Units = From->Whole.getNamedMetadata("llvm.dbg.cu"))
    for (MDNode *Node : Units->operands())
      if (auto *Compiled = dyn_cast<DICompileUnit>(Node))
        From->Units.emplace_back(Unit{Compiled, {}, {}, {}, {}, {}}).swapLists();
  SmallVector<DIGlobalVariableExpression *> Attached;
  for (GlobalVariable &Variable : From->Whole.globals())
    Variable.getDebugInfo(Attached);
  for (DIGlobalVariableExpression *Description : Attached)
    From->WithStorage.insert(Description->getVariable());
  for (Unit &U : From->Units) {
    for (DIGlobalVariableExpression *Global : U.Globals)
      From->UnitOf.try_emplace(Global, &U);
    for (DIImportedEntity *Import : U.Imports)
      if (Import && Import->getTag() == dwarf::DW_TAG_imported_module)
        U.ImportedModules.push_back(Import);
  }
  return From;
}

void amdgpu_rs_close_source(Source *From) {
  for (Unit &U : reverse(From->Units))
    U.swapLists();
  delete From;
}

Part *amdgpu_rs_new_part(Source *From) { return new Part(*From); }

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
  // Two declarations are known to differ, but an alias, or what the linker may replace by one, is
  // not.
  bool HidesAlias =
      !WillDefine && (isa<GlobalAlias>(Old) || Old->isInterposable()) && !Old->isDeclaration();
  New->setUnnamedAddr(HidesAlias ? GlobalValue::UnnamedAddr::Global : Old->getUnnamedAddr());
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
  if (auto *F = dyn_cast<Function>(Old))
    return P->copyBody(*F, *cast<Function>(New));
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

void amdgpu_rs_part_copy_assembly(Part *P) {
  P->Result.setModuleInlineAsm(P->From.Whole.getModuleInlineAsm());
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
        P->Result.getOrInsertNamedMetadata(Name.str())->addOperand(P->mapEntry(Entry));
}

// Lists the compile units that the part refers to, and on request those that no part has taken.
void amdgpu_rs_part_add_units(Part *P, bool WithUnclaimed) {
  auto IsWanted = [&](Unit &U) {
    return (WithUnclaimed && !U.IsClaimed) || P->has(U.Node) ||
           any_of(U.Globals, [&](auto *Global) { return Global && P->has(Global->getVariable()); });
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

// Like the above, but what a part gets depends on no other part. `Variables` are the originals of
// those that were filled with their metadata.
void amdgpu_rs_part_list_own_units(Part *P, const LLVMValueRef *Variables, size_t Count,
                                   bool WithLeftovers) {
  DenseMap<Unit *, SmallVector<DIGlobalVariableExpression *>> Globals;
  DenseMap<const Metadata *, Unit *> Originals;
  for (Unit &U : P->From.Units)
    if (P->has(U.Node))
      Originals[P->map(U.Node)] = &U;
  SetVector<Unit *> Listed;
  for (Function &F : P->Result)
    if (Unit *U = F.getSubprogram() ? Originals.lookup(F.getSubprogram()->getUnit()) : nullptr)
      Listed.insert(U);
  for (LLVMValueRef Variable : ArrayRef(Variables, Count)) {
    SmallVector<DIGlobalVariableExpression *> Attached;
    unwrap<GlobalVariable>(Variable)->getDebugInfo(Attached);
    for (DIGlobalVariableExpression *Global : Attached)
      if (Unit *U = P->From.UnitOf.lookup(Global)) {
        Listed.insert(U);
        Globals[U].push_back(Global);
      }
  }
  auto Always = [](auto *) { return true; };
  auto IfWanted = [&](auto *) { return WithLeftovers; };
  for (size_t Done = 0;; ++Done) {
    // One unit's lists may refer to another unit.
    if (Done == Listed.size())
      for (Unit &U : P->From.Units)
        if (WithLeftovers || P->has(U.Node))
          Listed.insert(&U);
    if (Done == Listed.size())
      return;
    Unit &U = *Listed[Done];
    if (WithLeftovers)
      append_range(Globals[&U], P->From.withoutStorage(U));
    auto *New = cast<DICompileUnit>(P->map(U.Node));
    New->replaceEnumTypes(P->mapList(U.Enums, IfWanted));
    New->replaceRetainedTypes(P->mapList(U.RetainedTypes, IfWanted));
    New->replaceMacros(P->mapList(U.Macros, IfWanted));
    New->replaceImportedEntities(WithLeftovers ? P->mapList(U.Imports, Always)
                                               : P->mapList(U.ImportedModules, Always));
    New->replaceGlobalVariables(P->mapList(Globals[&U], Always));
    P->Result.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(New);
  }
}

void amdgpu_rs_part_replace_checksum(Part *P, LLVMMetadataRef Original, Text Checksum) {
  auto *File = unwrap<DIFile>(Original);
  P->Map.MD()[File].reset(DIFile::get(
      File->getContext(), File->getFilename(), File->getDirectory(),
      DIFile::ChecksumInfo<StringRef>(DIFile::CSK_MD5, Checksum.str()), File->getSource()));
}

bool amdgpu_rs_part_finish(Part *P) { return P->removeStandIns(); }

// A part that has everything. CloneModule is slower, and leaves block addresses in initializers
// pointing into the old module.
LLVMModuleRef amdgpu_rs_clone_module(LLVMModuleRef M) {
  Source From{*unwrap(M), {}, {}};
  Part P(From);
  P.NamesInstructions = false;
  for (GlobalValue &Old : From.Whole.global_values())
    P.Map[&Old] = unwrap(amdgpu_rs_part_add(&P, wrap(&Old), toText(Old.getName()), true));
  for (GlobalValue &Old : From.Whole.global_values()) {
    amdgpu_rs_part_fill(&P, wrap(&Old), wrap(P.Map.lookup(&Old)), true);
    amdgpu_rs_part_join_comdat(&P, wrap(&Old), wrap(P.Map.lookup(&Old)));
  }
  for (NamedMDNode &List : From.Whole.named_metadata())
    amdgpu_rs_part_copy_list(&P, toText(List.getName()));
  amdgpu_rs_part_copy_assembly(&P);
  P.removeStandIns();
  return wrap(P.Owned.release());
}
}
