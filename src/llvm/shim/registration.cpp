// Puts passes written in Rust into a PassBuilder.

#include "expose.h"
#include "shim.h"

#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif
#if LLVM_PLUGIN_API_VERSION >= 2
#include "llvm/Passes/StandardInstrumentations.h"
#endif

#include <mutex>

using namespace llvm;

// The twin of `ErasedPass` in registration.rs.
struct RustPass {
  void *State;
  bool (*Run)(void *, LLVMModuleRef, const Host *);
  void (*Drop)(void *);
  Text NameInPipelines;
  Text NameInLogs;
};

struct RustPlugin;

// How to build once more the pipeline that a pass stands at the start of.
struct DefaultPipeline {
  PassBuilder *Builder;
  // Whom the builder's extension points ask for passes.
  RustPlugin *Asked;
  OptimizationLevel Level;
  bool IsLink;
};

// Where Rust adds passes.
struct Pipeline {
  ModulePassManager &Manager;
  TargetMachine *Machine;
  PassInstrumentationCallbacks *Instrumentation;
  std::optional<DefaultPipeline> Starting = {};
};

// The twin of `Point` in registration.rs.
enum class Point : uint32_t {
  CompileStart,
  InlinerEnd,
  CompileEnd,
  ThinLinkEnd,
  LinkStart,
  LinkLowering,
  LinkEnd,
  BeforeCodegen
};

// The twin of `ErasedPlugin` in registration.rs.
struct RustPlugin {
  void *State;
  bool (*Parse)(void *, Text, Pipeline *);
  void (*Extend)(void *, Point, TargetMachine *, Pipeline *);
  void (*Drop)(void *);
};

namespace {

EXPOSE(PassBuilder, TM);
EXPOSE(PassBuilder, ModulePipelineParsingCallbacks);
EXPOSE(PassBuilder, PipelineStartEPCallbacks);
EXPOSE(PassBuilder, FullLinkTimeOptimizationEarlyEPCallbacks);
EXPOSE(PassBuilder, FullLinkTimeOptimizationLastEPCallbacks);

// The target registers its callbacks before any plugin, and earlier ones win.
template <typename List> void moveLastToFront(List &Callbacks) {
  std::rotate(Callbacks.begin(), Callbacks.end() - 1, Callbacks.end());
}

struct Adapter {
  RustPass Pass;
  std::shared_ptr<void> State;
  std::string Spelling;
  TargetMachine *Machine;
  std::optional<DefaultPipeline> Starting;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    Host H{&Analyses, Machine, Starting ? &*Starting : nullptr};
    return Pass.Run(State.get(), wrap(&M), &H) ? PreservedAnalyses::none()
                                               : PreservedAnalyses::all();
  }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)>) { OS << Spelling; }
  static bool isRequired() { return true; }
};

// LLVM takes a pass's name from its class. Each of these classes keeps the first name that it gets.
template <size_t Number> struct NamedAdapter : Adapter {
  static inline StringRef Name;
  static StringRef name() { return Name; }
};

// `Left` starts above the number of the plugin's pass names.
template <size_t Left = 24> void addUnderItsName(ModulePassManager &Manager, Adapter &Pass) {
  static std::once_flag IsNamed;
  StringRef Wanted = Pass.Pass.NameInLogs.str();
  std::call_once(IsNamed, [&] { NamedAdapter<Left>::Name = Wanted; });
  if constexpr (Left > 0)
    if (NamedAdapter<Left>::Name != Wanted)
      return addUnderItsName<Left - 1>(Manager, Pass);
  Manager.addPass(NamedAdapter<Left>{std::move(Pass)});
}

// From LLVM 23, a machine keeps no options of a function.
template <typename Machine>
auto resetTargetOptions(Machine &M, const Function &F, int) -> decltype(M.resetTargetOptions(F)) {
  M.resetTargetOptions(F);
}
template <typename Machine> void resetTargetOptions(Machine &, const Function &, ...) {}

} // namespace

extern "C" {

uint32_t amdgpu_rs_plugin_api_version() { return LLVM_PLUGIN_API_VERSION; }

size_t amdgpu_rs_plugin_info_size() { return sizeof(PassPluginLibraryInfo); }

void amdgpu_rs_add_pass(Pipeline *To, RustPass Pass, Text Spelling) {
  if (To->Instrumentation)
    To->Instrumentation->addClassToPassName(Pass.NameInLogs.str(), Pass.NameInPipelines.str());
  Adapter Added{Pass, {Pass.State, Pass.Drop}, Spelling.str().str(), To->Machine, To->Starting};
  addUnderItsName(To->Manager, Added);
}

bool amdgpu_rs_parses(PassBuilder *PB, Text Element) {
  ModulePassManager Scratch;
  return any_of(member(ModulePipelineParsingCallbacks{}, *PB),
                [&](auto &Parse) { return Parse(Element.str(), Scratch, {}); });
}

TargetMachine *amdgpu_rs_machine_of(PassBuilder *PB) { return member(TM{}, *PB); }

void amdgpu_rs_register(PassBuilder *PB, RustPlugin Plugin) {
  // A host that starts another pipeline has finished with the last one's object.
  restorePrinter();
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

  auto Asked = std::make_shared<RustPlugin>(Plugin);
  auto At = [=](Point Where) {
    return [=, Alive = State](ModulePassManager &Manager, OptimizationLevel Level, auto...) {
      Pipeline To{Manager, Machine, Instrumentation};
      if (Where == Point::CompileStart || Where == Point::LinkStart)
        To.Starting = DefaultPipeline{PB, Asked.get(), Level, Where == Point::LinkStart};
      Asked->Extend(Asked->State, Where, Machine, &To);
    };
  };
  PB->registerPipelineStartEPCallback(At(Point::CompileStart));
  moveLastToFront(member(PipelineStartEPCallbacks{}, *PB));
  PB->registerOptimizerEarlyEPCallback(At(Point::InlinerEnd));
  PB->registerFullLinkTimeOptimizationEarlyEPCallback(At(Point::LinkStart));
  moveLastToFront(member(FullLinkTimeOptimizationEarlyEPCallbacks{}, *PB));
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
  PB->registerOptimizerLastEPCallback(
      [=](ModulePassManager &Manager, OptimizationLevel Level, auto...) {
        if (!*HasStarted)
          At(Point::ThinLinkEnd)(Manager, Level);
      });
}

bool amdgpu_rs_pipeline_optimizes(const DefaultPipeline *P) {
  return P->Level != OptimizationLevel::O0;
}

// Builds the pipeline anew, since passes keep state, with `StandIn` at the extension points. Runs
// it on `M`, or prints it if that is null.
void amdgpu_rs_repeat_pipeline(const Host *H, RustPlugin StandIn, bool IsPreLink, Module *M,
                               Sink Out) {
  std::shared_ptr<void> State(StandIn.State, StandIn.Drop);
  const DefaultPipeline &P = *H->Starting;
  std::swap(*P.Asked, StandIn);
  ModulePassManager Manager = P.IsLink    ? P.Builder->buildLTODefaultPipeline(P.Level, nullptr)
                              : IsPreLink ? P.Builder->buildLTOPreLinkDefaultPipeline(P.Level)
                                          : P.Builder->buildPerModuleDefaultPipeline(P.Level);
  std::swap(*P.Asked, StandIn);
  if (!M) {
    std::string Printed;
    raw_string_ostream OS(Printed);
    Manager.printPipeline(OS, [](StringRef Class) { return Class; });
    return Out.append(Printed);
  }
  // The machine keeps the options of the last function that it saw, which was another module's.
  if (auto First = find_if(*M, [](Function &F) { return !F.isDeclaration(); }); First != M->end())
    resetTargetOptions(*H->Machine, *First, 0);
  H->Analyses->clear();
  Manager.run(*M, *H->Analyses);
  H->Analyses->clear();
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
#else
// No host of this LLVM has the callback that leads here.
void amdgpu_rs_run_before_codegen(Module *, TargetMachine *, RustPlugin, bool) {}
#endif
}
