// The pieces that a link generates code in, made as LLVM's LTO makes them.

#include "shim.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/SplitModule.h"

using namespace llvm;

namespace {

std::string bitcodeOf(const Module &M) {
  std::string Bitcode;
  raw_string_ostream OS(Bitcode);
  WriteBitcodeToFile(M, OS);
  return Bitcode;
}

// Never freed, since the process is a worker.
Module *read(StringRef Bitcode, LLVMContext &Context) {
  auto Parsed = parseBitcodeFile(MemoryBufferRef(Bitcode, "ld-temp.o"), Context);
  if (!Parsed)
    report_fatal_error(Parsed.takeError());
  return Parsed->release();
}

GlobalValue *declare(Module &M, const GlobalValue &Like) {
  if (GlobalValue *Known = M.getNamedValue(Like.getName()))
    return Known;
  if (auto *Type = dyn_cast<FunctionType>(Like.getValueType()))
    return Function::Create(Type, GlobalValue::ExternalLinkage, Like.getAddressSpace(),
                            Like.getName(), &M);
  auto *Variable = dyn_cast<GlobalVariable>(&Like);
  return new GlobalVariable(M, Like.getValueType(), Variable && Variable->isConstant(),
                            GlobalValue::ExternalLinkage, nullptr, Like.getName(), nullptr,
                            GlobalValue::NotThreadLocal, Like.getAddressSpace());
}

// A named struct that is read a second time is another type, which not every LLVM can take.
template <typename Variable>
auto initialize(Variable &To, Constant *Value, int) -> decltype(To.replaceInitializer(Value)) {
  To.replaceInitializer(Value);
}
template <typename Variable> void initialize(Variable &To, Constant *Value, ...) {
  if (To.getValueType() == Value->getType())
    To.setInitializer(Value);
}

} // namespace

extern "C" {

void amdgpu_rs_partition(Module *M, TargetMachine *Machine, uint32_t Count, void *List,
                         void (*Add)(void *, Module *), Sink Variables) {
  // The trip through bitcode orders the use lists, which bears on register allocation.
  auto Take = [&](std::unique_ptr<Module> Part) {
    auto *Context = new LLVMContext;
    Context->setDiscardValueNames(M->getContext().shouldDiscardValueNames());
    Context->enableDebugTypeODRUniquing();
    Add(List, read(bitcodeOf(*Part), *Context));
  };
  if (!Machine->splitModule(*M, Count, Take))
    SplitModule(*M, Count, Take);
  ValueToValueMapTy Map;
  auto IsVariable = [](const GlobalValue *Global) { return isa<GlobalVariable>(Global); };
  Variables.append(bitcodeOf(*CloneModule(*M, Map, IsVariable)));
}

void amdgpu_rs_restore_initializers(Module *Part, Text Variables) {
  Module &Whole = *read(Variables.str(), Part->getContext());
  for (GlobalValue &Global : Whole.global_values())
    if (!Global.use_empty())
      Global.replaceAllUsesWith(declare(*Part, Global));
  for (GlobalVariable &From : Whole.globals())
    if (From.hasDefinitiveInitializer() && !From.hasAppendingLinkage())
      if (auto *To = dyn_cast<GlobalVariable>(declare(*Part, From)); To && To->isDeclaration())
        initialize(*To, From.getInitializer(), 0);
}
}
