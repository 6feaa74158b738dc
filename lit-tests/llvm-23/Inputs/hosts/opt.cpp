// Stands for opt.

#include "host.h"

#include "llvm/Bitcode/BitcodeWriterPass.h"
#include "llvm/IR/LLVMRemarkStreamer.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRPrinter/IRPrintingPasses.h"

int runOpt(const Words &Command) {
  static codegen::RegisterCodeGenFlags CodeGenFlags;
  static cl::opt<std::string> Input(cl::Positional, cl::init("-")), Output("o", cl::init("-"));
  static cl::opt<std::string> Pipeline("passes"), Level("O", cl::Prefix), Target("mtriple");
  static cl::opt<std::string> RemarkFile("pass-remarks-output");
  static cl::list<std::string> PluginPaths("load-pass-plugin");
  static cl::opt<bool> AsText("S"), NoOutput("disable-output"), LogsPasses("debug-pass-manager");
  // The plugin knows opt by this flag.
  static cl::opt<unsigned> CodeGenLevel("codegen-opt-level");
  parseFlags(Command);
  auto Plugins = loadPlugins(PluginPaths);

  LLVMContext Context;
  auto Remarks = Check(setupLLVMOptimizationRemarks(Context, RemarkFile, "", "yaml", false));
  auto M = readModule(Input, Target, Context);
  if (verifyModule(*M, &errs()))
    return 1;
  std::unique_ptr<TargetMachine> Machine;
  if (M->getTargetTriple().isAMDGPU() || M->getTargetTriple().isX86())
    Machine = Check(codegen::createTargetMachineForTriple(
        M->getTargetTriple(), CodeGenOptLevel(CodeGenLevel.getValue())));
  codegen::setFunctionAttributes(*M, codegen::getCPUStr(), codegen::getFeaturesStr());

  PipelineTuningOptions Tuning;
  Tuning.SLPVectorization = true;
  Optimizer O(Context, Machine.get(), Plugins, Tuning, LogsPasses);
  ModulePassManager Passes;
  if (!Level.empty())
    Pipeline = "default<O" + Level + ">";
  if (!Pipeline.empty())
    Check(O.Builder.parsePassPipeline(Passes, Pipeline));
  Passes.addPass(VerifierPass());
  if (PrintPipelinePasses.getNumOccurrences()) {
    Passes.printPipeline(
        outs(), [&](StringRef Class) { return O.Callbacks.getPassNameForClassName(Class); });
    return 0;
  }

  auto File = openOutput(NoOutput ? StringRef("-") : StringRef(Output));
  if (AsText && !NoOutput)
    Passes.addPass(PrintModulePass(File->os()));
  else if (!NoOutput)
    Passes.addPass(BitcodeWriterPass(File->os(), /*ShouldPreserveUseListOrder=*/true));
  Passes.run(*M, O.Modules);
  if (Remarks)
    Remarks->keep();
  return finish(Context, *File);
}
