// Puts passes written in Rust into a PassBuilder.

#include "shim.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

// The twin of `ErasedPass` in registration.rs.
struct RustPass {
  void *State;
  bool (*Run)(void *, LLVMModuleRef, const Host *);
  void (*Drop)(void *);
  Text NameInLogs;
};

// The twin of `ErasedPlugin` in registration.rs.
struct RustPlugin {
  void *State;
  bool (*Parse)(void *, Text, RustPass *);
  void (*Drop)(void *);
};

namespace {

// An explicit instantiation may name a private member, and the compiler still checks its type.
template <typename Tag, auto Member> struct Expose {
  friend auto &member(Tag, PassBuilder &PB) { return PB.*Member; }
};
#define EXPOSE(Name)                                                                               \
  struct Name {};                                                                                  \
  auto &member(Name, PassBuilder &);                                                               \
  template struct Expose<Name, &PassBuilder::Name>

EXPOSE(TM);
EXPOSE(ModulePipelineParsingCallbacks);

// The target registers its callbacks before any plugin, and earlier ones win.
template <typename List> void moveLastToFront(List &Callbacks) {
  std::rotate(Callbacks.begin(), Callbacks.end() - 1, Callbacks.end());
}

// Implements the pass interface directly, because PassInfoMixin wants one class for each name.
class Adapter final : public detail::PassConcept<Module, ModuleAnalysisManager> {
  RustPass Pass;
  std::string Spelling;
  TargetMachine *Machine;

public:
  Adapter(RustPass Pass, StringRef Spelling, TargetMachine *Machine)
      : Pass(Pass), Spelling(Spelling), Machine(Machine) {}
  ~Adapter() override { Pass.Drop(Pass.State); }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) override {
    Host H{&Analyses, Machine};
    return Pass.Run(Pass.State, wrap(&M), &H) ? PreservedAnalyses::none()
                                              : PreservedAnalyses::all();
  }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) override {
    OS << Spelling;
  }
  StringRef name() const override { return Pass.NameInLogs.str(); }
  bool isRequired() const override { return true; }
};

struct PassList : ModulePassManager {
  static auto &of(ModulePassManager &Manager) { return Manager.*&PassList::Passes; }
};

} // namespace

extern "C" {

uint32_t amdgpu_rs_plugin_api_version() { return LLVM_PLUGIN_API_VERSION; }

void amdgpu_rs_name_pass(PassBuilder *PB, Text InLogs, Text InPipelines) {
  if (auto *Callbacks = PB->getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(InLogs.str(), InPipelines.str());
}

void amdgpu_rs_register(PassBuilder *PB, RustPlugin Plugin) {
  std::shared_ptr<void> State(Plugin.State, Plugin.Drop);
  TargetMachine *Machine = member(TM{}, *PB);
  PB->registerPipelineParsingCallback([=](StringRef Element, ModulePassManager &Manager,
                                          ArrayRef<PassBuilder::PipelineElement> Inner) {
    RustPass Pass;
    if (!Inner.empty() || !Plugin.Parse(State.get(), toText(Element), &Pass))
      return false;
    PassList::of(Manager).push_back(std::make_unique<Adapter>(Pass, Element, Machine));
    return true;
  });
  moveLastToFront(member(ModulePipelineParsingCallbacks{}, *PB));
}
}
