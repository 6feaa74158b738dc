// Stands for llc.

#include "host.h"

#include "llvm/IR/Verifier.h"
#include "llvm/TargetParser/Host.h"

int runLlc(const Words &Command) {
  static codegen::RegisterCodeGenFlags CodeGenFlags;
  static cl::opt<std::string> Input(cl::Positional, cl::init("-")), Output("o", cl::init("-"));
  static cl::opt<std::string> Target("mtriple");
  static cl::opt<unsigned> Level("O", cl::Prefix, cl::init(2));
  static cl::list<std::string> PluginPaths("load-pass-plugin");
  // The plugin knows llc by this flag.
  static cl::opt<bool> CompileTwice("compile-twice");
  parseFlags(Command);
  auto Plugins = loadPlugins(PluginPaths);

  LLVMContext Context;
  auto M = readModule(Input, Target, Context);
  if (verifyModule(*M, &errs()))
    return 1;
  if (M->getTargetTriple().empty())
    M->setTargetTriple(Triple(sys::getDefaultTargetTriple()));
  auto Machine = Check(codegen::createTargetMachineForTriple(M->getTargetTriple(),
                                                             CodeGenOptLevel(Level.getValue())));
  Machine->Options.MCOptions.AsmVerbose = true;
  M->setDataLayout(Machine->createDataLayout());
  codegen::setFunctionAttributes(*M, codegen::getCPUStr(), codegen::getFeaturesStr());

  auto File = openOutput(Output);
  generateCode(*M, *Machine, Plugins, codegen::getFileType(), File->os());
  return finish(Context, *File);
}
