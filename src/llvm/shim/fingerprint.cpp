// Spells out a module one item at a time. An item's bytes say all that there is to it, but refer to
// other items only by their order of appearance, so they hold no name or number that the rest of
// the module affects.

#include "source.h"
#include "variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

// The twins of `ItemKind`, `Item` and `RawDescription` in fingerprint.rs.
enum class ItemKind : uint32_t {
  Symbol,
  Contents,
  Cookie,
  File,
  Layout,
  DebugLeftovers,
  NamedList,
  Value,
  Metadata,
  Type,
  Attributes,
};

struct Item {
  ItemKind Kind;
  uint64_t Handle;
};

struct Description {
  Text Bytes;
  const Item *References;
  size_t Count;
  bool IsComplete;
};

namespace {

// An instruction's alignment, predicate, ordering and the like.
struct SubclassBits : Value {
  static unsigned of(const Value &V) { return (V.*&SubclassBits::getSubclassDataFromValue)(); }
};

bool hasMd5(const Metadata *M) {
  auto *File = dyn_cast<DIFile>(M);
  return File && File->getRawChecksum() && File->getRawChecksum()->Kind == DIFile::CSK_MD5;
}

} // namespace

class Encoder {
  Source &From;
  SmallVector<StringRef> KindNames, ScopeNames;
  std::string Bytes;
  std::vector<Item> References;
  DenseMap<std::pair<unsigned, uint64_t>, uint32_t> Numbers;
  DenseMap<const Value *, uint32_t> Locals;
  bool IsComplete = true;

  void number(uint64_t N) {
    for (; N >= 0x80; N >>= 7)
      Bytes.push_back(char(N | 0x80));
    Bytes.push_back(char(N));
  }

  void numbers(std::initializer_list<uint64_t> All) {
    for (uint64_t N : All)
      number(N);
  }

  template <typename Range, typename Each> void list(const Range &All, Each Encode) {
    for (const auto &One : All) {
      number(1);
      Encode(One);
    }
    number(0);
  }

  template <typename Range> void numberList(const Range &All) {
    list(All, [&](uint64_t N) { number(N); });
  }

  void text(StringRef S) {
    number(S.size());
    Bytes.append(S.data(), S.size());
  }

  void bits(const APInt &N) { numberList(ArrayRef(N.getRawData(), N.getNumWords())); }

  void refer(ItemKind Kind, uint64_t Handle) {
    auto [Entry, IsNew] = Numbers.try_emplace({unsigned(Kind), Handle}, References.size() + 1);
    if (IsNew)
      References.push_back({Kind, Handle});
    number(Entry->second);
  }

  void refer(ItemKind Kind, const void *Pointer) {
    Pointer ? refer(Kind, uint64_t(reinterpret_cast<uintptr_t>(Pointer))) : number(0);
  }

  void type(const Type *T) { refer(ItemKind::Type, T); }

  void attributes(AttributeList List) { refer(ItemKind::Attributes, List.getRawPointer()); }

  void value(const Value *V) {
    if (auto *Wrapped = dyn_cast_or_null<MetadataAsValue>(V)) {
      number(0);
      metadata(Wrapped->getMetadata());
    } else if (isa_and_nonnull<Argument, BasicBlock, Instruction>(V)) {
      IsComplete &= Locals.contains(V);
      numbers({1, Locals.lookup(V)});
    } else {
      number(2);
      refer(isa_and_nonnull<GlobalValue>(V) ? ItemKind::Symbol : ItemKind::Value, V);
    }
  }

  void metadata(const Metadata *M) {
    if (auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(M)) {
      number(0);
      value(Wrapped->getValue());
    } else if (auto *Arguments = dyn_cast_or_null<DIArgList>(M)) {
      number(1);
      list(Arguments->getArgs(), [&](ValueAsMetadata *One) { value(One->getValue()); });
    } else {
      number(2);
      refer(M && hasMd5(M) ? ItemKind::File : ItemKind::Metadata, M);
    }
  }

  template <typename Range> void metadataList(const Range &All) {
    list(All, [&](const Metadata *M) { metadata(M); });
  }

  void operands(const User &U) {
    list(U.operand_values(), [&](const Value *Operand) { value(Operand); });
  }

  template <typename Holder> void attachments(const Holder &H) {
    SmallVector<std::pair<unsigned, MDNode *>, 8> All;
    H.getAllMetadata(All);
    auto IsCookie = [](const MDOperand &O) {
      auto *Number = mdconst::dyn_extract_or_null<ConstantInt>(O);
      return Number && Number->getBitWidth() <= 64;
    };
    list(All, [&](auto &One) {
      auto [Kind, Node] = One;
      text(KindNames[Kind]);
      bool HasCookies = KindNames[Kind] == "srcloc" && all_of(Node->operands(), IsCookie);
      number(HasCookies);
      if (!HasCookies)
        return metadata(Node);
      list(Node->operands(), [&](const MDOperand &O) {
        refer(ItemKind::Cookie, mdconst::extract<ConstantInt>(O)->getZExtValue());
      });
    });
  }

  void attributeSet(AttributeSet Set) {
    list(Set, [&](Attribute A) {
      if (A.isStringAttribute()) {
        number(0);
        text(A.getKindAsString());
        text(A.getValueAsString());
      } else if (number(A.getKindAsEnum()); A.isTypeAttribute()) {
        type(A.getValueAsType());
      } else {
        text(A.getAsString());
      }
    });
  }

  void describeType(const Type &T) {
    number(T.getTypeID());
    list(T.subtypes(), [&](Type *Part) { type(Part); });
    if (auto *Integer = dyn_cast<IntegerType>(&T)) {
      number(Integer->getBitWidth());
    } else if (auto *Pointer = dyn_cast<PointerType>(&T)) {
      number(Pointer->getAddressSpace());
    } else if (auto *Array = dyn_cast<ArrayType>(&T)) {
      number(Array->getNumElements());
    } else if (auto *Vector = dyn_cast<VectorType>(&T)) {
      number(Vector->getElementCount().getKnownMinValue());
    } else if (auto *Struct = dyn_cast<StructType>(&T)) {
      numbers({Struct->isPacked(), Struct->isOpaque(), Struct->isLiteral()});
    } else if (auto *Signature = dyn_cast<FunctionType>(&T)) {
      number(Signature->isVarArg());
    } else if (auto *Extension = dyn_cast<TargetExtType>(&T)) {
      text(Extension->getName());
      numberList(Extension->int_params());
    } else {
      IsComplete &= T.isFloatingPointTy() || T.isVoidTy() || T.isLabelTy() || T.isMetadataTy() ||
                    T.isTokenTy();
    }
  }

  void describeValue(const Value &V) {
    numbers({V.getValueID(), V.getRawSubclassOptionalData()});
    type(V.getType());
    if (auto *Integer = dyn_cast<ConstantInt>(&V)) {
      bits(Integer->getValue());
    } else if (auto *Real = dyn_cast<ConstantFP>(&V)) {
      bits(Real->getValueAPF().bitcastToAPInt());
    } else if (auto *Data = dyn_cast<ConstantDataSequential>(&V)) {
      text(Data->getRawDataValues());
    } else if (auto *Assembly = dyn_cast<InlineAsm>(&V)) {
      text(Assembly->getAsmString());
      text(Assembly->getConstraintString());
      type(Assembly->getFunctionType());
      numbers({Assembly->hasSideEffects(), Assembly->isAlignStack(), Assembly->getDialect(),
               Assembly->canThrow()});
    } else if (auto *Address = dyn_cast<BlockAddress>(&V)) {
      value(Address->getFunction());
      number(
          std::distance(Address->getFunction()->begin(), Address->getBasicBlock()->getIterator()));
    } else if (auto *Expression = dyn_cast<ConstantExpr>(&V)) {
      describeExpression(*Expression);
    } else if (isa<ConstantAggregate, ConstantAggregateZero, ConstantPointerNull, UndefValue,
                   ConstantTokenNone, ConstantTargetNone>(V)) {
      operands(cast<User>(V));
    } else {
      IsComplete = false;
    }
  }

  void describeExpression(const ConstantExpr &E) {
    number(E.getOpcode());
    operands(E);
    if (auto *Step = dyn_cast<GEPOperator>(&E)) {
      type(Step->getSourceElementType());
      if (std::optional<ConstantRange> Range = Step->getInRange()) {
        bits(Range->getLower());
        bits(Range->getUpper());
      }
    } else if (E.getOpcode() == Instruction::ShuffleVector) {
      numberList(E.getShuffleMask());
    }
  }

  void describeMetadata(const Metadata &M) {
    number(M.getMetadataID());
    if (auto *String = dyn_cast<MDString>(&M))
      return text(String->getString());
    auto *Node = dyn_cast<MDNode>(&M);
    if (!Node)
      return void(IsComplete = false);
    number(Node->isDistinct());
    metadataList(Node->operands());
    if (auto *Place = dyn_cast<DILocation>(Node)) {
      numbers({Place->getLine(), Place->getColumn(), Place->isImplicitCode()});
      numberList(atomOf(*Place, 0));
    } else if (!isa<MDTuple>(Node)) {
      printedFields(*Node);
    }
    // What amdgpu_rs_part_list_own_units adds to a part.
    if (Unit *Own = From.UnitOf.lookup(Node); Own && Own->Node == Node)
      metadataList(Own->ImportedModules);
    else
      metadata(Own ? Own->Node : nullptr);
  }

  // Only the printer knows every field of debug info. Without a module it gives nodes as addresses.
  void printedFields(const MDNode &Node) {
    std::string Printed;
    raw_string_ostream OS(Printed);
    Node.print(OS);
    for (StringRef Rest = Printed; !Rest.empty();) {
      auto [Before, After] = Rest.split("<0x");
      text(Before);
      Rest = After.drop_while(isHexDigit);
    }
  }

  void callingInterface(const Function &F) {
    numbers({F.getCallingConv(), F.getAlign() ? F.getAlign()->value() : 0});
    type(F.getFunctionType());
    attributes(F.getAttributes());
  }

  void describeSymbol(const GlobalValue &G) {
    numbers({G.getValueID(), G.getAddressSpace(), G.getLinkage(), G.getVisibility(),
             G.getDLLStorageClass(), G.getThreadLocalMode(), uint64_t(G.getUnnamedAddr()),
             G.isDSOLocal(), G.isDeclaration()});
    type(G.getValueType());
    text(G.getPartition());
    text(G.getSection());
    text(G.hasComdat() ? G.getComdat()->getName() : "");
    number(G.hasComdat() ? G.getComdat()->getSelectionKind() : 0);
    if (number(G.hasSanitizerMetadata()); G.hasSanitizerMetadata()) {
      const auto &Marks = G.getSanitizerMetadata();
      numbers({Marks.NoAddress, Marks.NoHWAddress, Marks.Memtag, Marks.IsDynInit});
    }
    if (auto *Variable = dyn_cast<GlobalVariable>(&G)) {
      auto Model = Variable->getCodeModel();
      numbers({Variable->isConstant(), Variable->isExternallyInitialized(),
               Variable->getAlign() ? Variable->getAlign()->value() : 0,
               Model ? uint64_t(*Model) + 1 : 0});
      attributeSet(Variable->getAttributes());
      metadata(Variable->getMetadata(LLVMContext::MD_absolute_symbol));
    } else if (auto *F = dyn_cast<Function>(G.stripPointerCastsAndAliases())) {
      callingInterface(*F);
      text(F->hasGC() ? F->getGC() : "");
    }
  }

  void describeContents(const GlobalValue &G) {
    if (auto *F = dyn_cast<Function>(&G)) {
      numbers({F->hasPersonalityFn(), F->hasPrefixData(), F->hasPrologueData()});
      describeBody(*F);
    }
    operands(G);
    if (auto *Object = dyn_cast<GlobalObject>(&G))
      attachments(*Object);
  }

  void describeBody(const Function &F) {
    SmallVector<const Value *, 128> InOrder;
    for (const Argument &A : F.args())
      InOrder.push_back(&A);
    for (const BasicBlock &Block : F) {
      InOrder.push_back(&Block);
      for (const Instruction &I : Block)
        InOrder.push_back(&I);
    }
    for (auto [Index, Local] : enumerate(InOrder))
      Locals[Local] = Index + 1;
    list(InOrder, [&](const Value *Local) {
      number(Local->getValueID());
      text(Local->getName());
      // The order of a value's uses steers the optimizer.
      list(Local->uses(),
           [&](const Use &U) { numbers({Locals.lookup(U.getUser()), U.getOperandNo()}); });
      if (auto *I = dyn_cast<Instruction>(Local))
        describeInstruction(*I);
    });
  }

  void describeInstruction(const Instruction &I) {
    numbers({I.getRawSubclassOptionalData(), SubclassBits::of(I)});
    type(I.getType());
    operands(I);
    attachments(I);
    list(I.getDbgRecordRange(), [&](const DbgRecord &Record) { describeRecord(Record); });
    if (std::optional<SyncScope::ID> Scope = getAtomicSyncScopeID(&I))
      text(ScopeNames[*Scope]);
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      type(Call->getFunctionType());
      attributes(Call->getAttributes());
      list(Call->bundle_op_infos(), [&](const CallBase::BundleOpInfo &Bundle) {
        text(Bundle.Tag->getKey());
        numbers({Bundle.Begin, Bundle.End});
      });
      if (auto *Branch = dyn_cast<CallBrInst>(Call))
        number(Branch->getNumIndirectDests());
    } else if (auto *Step = dyn_cast<GetElementPtrInst>(&I)) {
      type(Step->getSourceElementType());
    } else if (auto *Slot = dyn_cast<AllocaInst>(&I)) {
      type(Slot->getAllocatedType());
    } else if (auto *Phi = dyn_cast<PHINode>(&I)) {
      list(Phi->blocks(), [&](const BasicBlock *Block) { value(Block); });
    } else if (auto *Switch = dyn_cast<SwitchInst>(&I)) {
      list(Switch->cases(), [&](auto &Case) { value(Case.getCaseValue()); });
    } else if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I)) {
      numberList(Shuffle->getShuffleMask());
    } else if (auto *Extract = dyn_cast<ExtractValueInst>(&I)) {
      numberList(Extract->indices());
    } else if (auto *Insert = dyn_cast<InsertValueInst>(&I)) {
      numberList(Insert->indices());
    } else {
      // These have no state but what is encoded above. LLVM 23 has two classes for "br".
      IsComplete &= StringRef(I.getOpcodeName()) == "br" ||
                    isa<UnaryOperator, BinaryOperator, CastInst, CmpInst, LoadInst, StoreInst,
                        FenceInst, AtomicRMWInst, AtomicCmpXchgInst, SelectInst, FreezeInst,
                        VAArgInst, ExtractElementInst, InsertElementInst, ReturnInst,
                        IndirectBrInst, UnreachableInst, ResumeInst, LandingPadInst>(I);
    }
  }

  void describeRecord(const DbgRecord &Record) {
    number(Record.getRecordKind());
    metadata(Record.getDebugLoc().getAsMDNode());
    if (auto *Label = dyn_cast<DbgLabelRecord>(&Record))
      return metadata(Label->getRawLabel());
    auto &Variable = cast<DbgVariableRecord>(Record);
    number(uint64_t(Variable.getType()));
    metadata(Variable.getRawLocation());
    metadata(Variable.getRawVariable());
    metadata(Variable.getRawExpression());
    if (Variable.isDbgAssign()) {
      metadata(Variable.getRawAssignID());
      metadata(Variable.getRawAddress());
      metadata(Variable.getRawAddressExpression());
    }
  }

  void describeLeftovers() {
    list(From.Units, [&](const Unit &U) {
      metadata(U.Node);
      metadata(U.Enums.get());
      metadata(U.RetainedTypes.get());
      metadata(U.Imports.get());
      metadata(U.Macros.get());
      metadataList(From.withoutStorage(U));
    });
  }

  void describeItem(ItemKind Kind, void *Pointer) {
    switch (Kind) {
    case ItemKind::Symbol:
      return describeSymbol(*cast<GlobalValue>(static_cast<Value *>(Pointer)));
    case ItemKind::Contents:
      return describeContents(*cast<GlobalValue>(static_cast<Value *>(Pointer)));
    case ItemKind::Cookie:
      return;
    case ItemKind::File: {
      auto *File = cast<DIFile>(static_cast<Metadata *>(Pointer));
      number(File->isDistinct());
      metadata(File->getRawFilename());
      metadata(File->getRawDirectory());
      return metadata(File->getRawSource());
    }
    case ItemKind::Layout:
      text(From.Whole.getDataLayoutStr());
      return text(LLVMGetTarget(wrap(&From.Whole)));
    case ItemKind::DebugLeftovers:
      return describeLeftovers();
    case ItemKind::NamedList:
      text(static_cast<NamedMDNode *>(Pointer)->getName());
      return metadataList(static_cast<NamedMDNode *>(Pointer)->operands());
    case ItemKind::Value:
      return describeValue(*static_cast<Value *>(Pointer));
    case ItemKind::Metadata:
      return describeMetadata(*static_cast<Metadata *>(Pointer));
    case ItemKind::Type:
      return describeType(*static_cast<Type *>(Pointer));
    case ItemKind::Attributes: {
      // A list is only its raw pointer, but has no constructor from one.
      AttributeList Sets;
      static_assert(sizeof Sets == sizeof Pointer);
      memcpy(static_cast<void *>(&Sets), &Pointer, sizeof Sets);
      return list(Sets, [&](AttributeSet Set) { attributeSet(Set); });
    }
    }
  }

public:
  explicit Encoder(Source &From) : From(From) {
    From.Whole.getContext().getMDKindNames(KindNames);
    From.Whole.getContext().getSyncScopeNames(ScopeNames);
  }

  Description describe(Item What) {
    Bytes.clear();
    References.clear();
    Numbers.clear();
    Locals.clear();
    IsComplete = true;
    number(uint64_t(What.Kind));
    describeItem(What.Kind, reinterpret_cast<void *>(What.Handle));
    return {toText(Bytes), References.data(), References.size(), IsComplete};
  }
};

extern "C" {

Encoder *amdgpu_rs_new_encoder(Source *From) { return new Encoder(*From); }

void amdgpu_rs_delete_encoder(Encoder *E) { delete E; }

Description amdgpu_rs_describe(Encoder *E, Item What) { return E->describe(What); }

Text amdgpu_rs_file_checksum(LLVMMetadataRef File) {
  return toText(unwrap<DIFile>(File)->getChecksum()->Value);
}
}
