// A library that compiles with a plugin, as comgr does. It prints the module after lowering.

#include "llvm-c/Core.h"
#include "llvm-c/Target.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

static const char *Source = R"(
  target triple = "amdgcn-amd-amdhsa"
  @tile = internal addrspace(3) global [16 x i32] poison
  define amdgpu_kernel void @k() {
    store volatile i32 1, ptr addrspace(3) @tile
    ret void
  }
)";

extern "C" bool compile(const char *Path) {
  Expected<PassPlugin> Plugin = PassPlugin::Load(Path);
  if (!Plugin)
    return errs() << toString(Plugin.takeError()) << "\n", false;

  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMTargetMachineRef Machine =
      LLVMCreateTargetMachine(LLVMGetTargetFromName("amdgcn"), "amdgcn-amd-amdhsa", "gfx90a", "",
                              LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMContext Context;
  SMDiagnostic Complaint;
  std::unique_ptr<Module> M = parseAssemblyString(Source, Complaint, Context);
  LLVMSetModuleDataLayout(wrap(M.get()), LLVMCreateTargetDataLayout(Machine));

  PassBuilder Builder(reinterpret_cast<TargetMachine *>(Machine));
  Plugin->registerPassBuilderCallbacks(Builder);
  ModuleAnalysisManager Analyses;
  Builder.registerModuleAnalyses(Analyses);
  ModulePassManager Passes;
  cantFail(Builder.parsePassPipeline(Passes, "amdgpu-lower-module-lds"));
  Passes.printPipeline(outs(), [](StringRef Name) { return Name; });
  Passes.run(*M, Analyses);
  outs() << "\n" << *M;
  outs().flush();
  return true;
}
