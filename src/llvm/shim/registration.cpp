// Puts passes written in Rust into a PassBuilder.

#include "shim.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#if LLVM_PLUGIN_API_VERSION >= 2
#include "llvm/Passes/StandardInstrumentations.h"
#endif

using namespace llvm;

// The twin of `ErasedPass` in registration.rs.
struct RustPass {
  void *State;
  bool (*Run)(void *, LLVMModuleRef, const Host *);
  void (*Drop)(void *);
  Text NameInPipelines;
  Text NameInLogs;
};

// Where Rust adds passes.
struct Pipeline {
  ModulePassManager &Manager;
  TargetMachine *Machine;
  PassInstrumentationCallbacks *Instrumentation;
};

// The twin of `Point` in registration.rs.
enum class Point : uint32_t { CompileEnd, ThinLinkEnd, LinkLowering, LinkEnd, BeforeCodegen };

// The twin of `ErasedPlugin` in registration.rs.
struct RustPlugin {
  void *State;
  bool (*Parse)(void *, Text, Pipeline *);
  void (*Extend)(void *, Point, TargetMachine *, Pipeline *);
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
EXPOSE(FullLinkTimeOptimizationLastEPCallbacks);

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

void amdgpu_rs_add_pass(Pipeline *To, RustPass Pass, Text Spelling) {
  if (To->Instrumentation)
    To->Instrumentation->addClassToPassName(Pass.NameInLogs.str(), Pass.NameInPipelines.str());
  PassList::of(To->Manager).push_back(std::make_unique<Adapter>(Pass, Spelling.str(), To->Machine));
}

void amdgpu_rs_discard_contents(Module *M) {
  M->dropAllReferences();
  SmallVector<GlobalValue *> Globals;
  for (GlobalValue &Global : M->global_values())
    Globals.push_back(&Global);
  for (GlobalValue *Global : Globals) {
    Global->replaceAllUsesWith(PoisonValue::get(Global->getType()));
    Global->eraseFromParent();
  }
  M->setModuleInlineAsm("");
}

bool amdgpu_rs_parses(PassBuilder *PB, Text Element) {
  ModulePassManager Scratch;
  return any_of(member(ModulePipelineParsingCallbacks{}, *PB),
                [&](auto &Parse) { return Parse(Element.str(), Scratch, {}); });
}

TargetMachine *amdgpu_rs_machine_of(PassBuilder *PB) { return member(TM{}, *PB); }

void amdgpu_rs_register(PassBuilder *PB, RustPlugin Plugin) {
  std::shared_ptr<void> State(Plugin.State, Plugin.Drop);
  TargetMachine *Machine = member(TM{}, *PB);
  auto *Instrumentation = PB->getPassInstrumentationCallbacks();
  PB->registerPipelineParsingCallback([=](StringRef Element, ModulePassManager &Manager,
                                          ArrayRef<PassBuilder::PipelineElement> Inner) {
    Pipeline To{Manager, Machine, Instrumentation};
    return Inner.empty() && Plugin.Parse(State.get(), toText(Element), &To);
  });
  moveLastToFront(member(ModulePipelineParsingCallbacks{}, *PB));
  if (!Machine)
    return;

  auto At = [=](Point Where) {
    return [=](ModulePassManager &Manager, auto...) {
      Pipeline To{Manager, Machine, Instrumentation};
      Plugin.Extend(State.get(), Where, Machine, &To);
    };
  };
  PB->registerFullLinkTimeOptimizationLastEPCallback(At(Point::LinkLowering));
  moveLastToFront(member(FullLinkTimeOptimizationLastEPCallbacks{}, *PB));
  PB->registerFullLinkTimeOptimizationLastEPCallback(At(Point::LinkEnd));

  // Registering once the pipeline has started puts us after clang's sanitizers and other plugins.
  // Only ThinLTO's link pipeline reaches its end without a start.
  auto HasStarted = std::make_shared<bool>(false);
  PB->registerPipelineStartEPCallback([=](ModulePassManager &, auto...) {
    if (!std::exchange(*HasStarted, true))
      PB->registerOptimizerLastEPCallback(At(Point::CompileEnd));
  });
  PB->registerOptimizerLastEPCallback([=](ModulePassManager &Manager, auto...) {
    if (!*HasStarted)
      At(Point::ThinLinkEnd)(Manager);
  });
}

#if LLVM_PLUGIN_API_VERSION >= 2
// No pass builder exists at this point, so it makes one.
void amdgpu_rs_run_before_codegen(Module *M, TargetMachine *Machine, RustPlugin Plugin,
                                  bool LogPasses) {
  std::shared_ptr<void> State(Plugin.State, Plugin.Drop);
  // A plugin that is named twice is called twice.
  const char *Mark = "amdgpu-rs.passes-ran";
  if (M->getNamedMetadata(Mark))
    return;

  PassInstrumentationCallbacks Instrumentation;
  ModulePassManager Manager;
  Pipeline To{Manager, Machine, &Instrumentation};
  Plugin.Extend(State.get(), Point::BeforeCodegen, Machine, &To);
  if (Manager.isEmpty())
    return;

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  StandardInstrumentations Standard(M->getContext(), LogPasses);
  Standard.registerCallbacks(Instrumentation, &Modules);
  PassBuilder PB(Machine, {}, {}, &Instrumentation);
  PB.registerModuleAnalyses(Modules);
  PB.registerCGSCCAnalyses(Components);
  PB.registerFunctionAnalyses(Functions);
  PB.registerLoopAnalyses(Loops);
  PB.crossRegisterProxies(Loops, Functions, Components, Modules);
  Manager.run(*M, Modules);
  M->getOrInsertNamedMetadata(Mark);
}
#endif
}
