// A module in a context of its own, where nothing that other modules did can bear on it.

#include "shim.h"
#include "variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

static Module *readInto(std::unique_ptr<LLVMContext> Context, Text Bitcode, Module *Like) {
  Context->setDiscardValueNames(Like->getContext().shouldDiscardValueNames());
  Context->setDefaultTargetCPU(Like->getContext().getDefaultTargetCPU());
  Context->setDefaultTargetFeatures(Like->getContext().getDefaultTargetFeatures());
  auto Read = parseBitcodeFile({Bitcode.str(), "unit"}, *Context);
  if (!Read) {
    consumeError(Read.takeError());
    return nullptr;
  }
  copyDebugFormat(**Read, *Like, 0);
  (*Read)->setSourceFileName("unit");
  Context.release();
  return Read->release();
}

// An instruction's position in its function, and an operand's number.
using UsePlace = std::array<uint32_t, 2>;

extern "C" {

// Null if the bitcode cannot be read.
Module *amdgpu_rs_read_standalone(Text Bitcode, Module *Like) {
  return readInto(std::make_unique<LLVMContext>(), Bitcode, Like);
}

// The same, with nameless struct types, in a context that numbers the listed names first.
Module *amdgpu_rs_read_neutral(Text Bitcode, Module *Like, Text Kinds, Text Scopes, Text Tags) {
  auto Context = std::make_unique<LLVMContext>();
  for (StringRef Name : split(Kinds.str(), ' '))
    Context->getMDKindID(Name);
  for (StringRef Name : split(Scopes.str(), ' '))
    Context->getOrInsertSyncScopeID(Name);
  for (StringRef Name : split(Tags.str(), ' '))
    Context->getOrInsertBundleTag(Name);
  // The upgrade runs the verifier, which ends the process if it dislikes the module.
  bool Unused = false;
  auto *Flag = static_cast<cl::opt<bool> *>(
      cl::getRegisteredOptions().lookup("disable-auto-upgrade-debug-info"));
  SaveAndRestore SkipsUpgrade(Flag ? Flag->getValue() : Unused, true);
  Module *Read = readInto(std::move(Context), Bitcode, Like);
  if (Read)
    for (StructType *Struct : Read->getIdentifiedStructTypes())
      Struct->setName("");
  return Read;
}

void amdgpu_rs_delete_standalone(Module *M) { delete &M->getContext(); }

// Lists the uses of each local value, last first. Bitcode can carry the order too, but its writer
// then walks the uses of every number in the context.
void amdgpu_rs_use_order(Function *F, Sink Out) {
  DenseMap<const User *, uint32_t> Positions;
  for (Instruction &I : instructions(F))
    Positions.try_emplace(&I, Positions.size());
  std::vector<UsePlace> Places;
  auto List = [&](Value &Local) {
    size_t Start = Places.size();
    if (Local.hasNUsesOrMore(2))
      for (Use &U : Local.uses())
        if (auto Found = Positions.find(U.getUser()); Found != Positions.end())
          Places.push_back({Found->second, U.getOperandNo()});
    std::reverse(Places.begin() + Start, Places.end());
  };
  for_each(F->args(), List);
  for_each(*F, List);
  for_each(instructions(F), List);
  Out.append({reinterpret_cast<const char *>(Places.data()), Places.size() * sizeof(UsePlace)});
}

void amdgpu_rs_set_use_order(Function *F, Text Order) {
  std::vector<Instruction *> Users;
  for (Instruction &I : instructions(F))
    Users.push_back(&I);
  for (size_t At = 0; At + sizeof(UsePlace) <= Order.Size; At += sizeof(UsePlace)) {
    UsePlace Place;
    memcpy(&Place, Order.Data + At, sizeof Place);
    // A use that is set goes to the front.
    if (auto [User, Operand] = Place;
        User < Users.size() && Operand < Users[User]->getNumOperands())
      Users[User]->setOperand(Operand, Users[User]->getOperand(Operand));
  }
}
}
