// What the stand-ins for opt, llc, clang's back end and lld's link share. They are one program,
// which acts by the name that it was started under. Each takes only the flags that the tests give
// it.
#pragma once

#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/ToolOutputFile.h"
#include "llvm/Target/TargetMachine.h"

#include <unistd.h>

using namespace llvm;

// The program's name comes first.
using Words = std::vector<std::string>;

int runOpt(const Words &), runLlc(const Words &), runClang(const Words &), runLld(const Words &);

inline ExitOnError Check("error: ");

// A file of the install that this program is in.
inline std::string installed(StringRef Path) {
  std::string Own = sys::fs::getMainExecutable("", nullptr);
  return (sys::path::parent_path(sys::path::parent_path(Own)) + "/" + Path).str();
}

inline std::vector<const char *> pointersTo(const Words &Command) {
  std::vector<const char *> Pointers;
  for (const std::string &Word : Command)
    Pointers.push_back(Word.c_str());
  return Pointers;
}

inline void parseFlags(const Words &Command) {
  cl::ParseCommandLineOptions(Command.size(), pointersTo(Command).data());
}

[[noreturn]] inline void become(const std::string &Program, const Words &Command) {
  auto Pointers = pointersTo(Command);
  Pointers.push_back(nullptr);
  execv(Program.c_str(), const_cast<char **>(Pointers.data()));
  reportFatalUsageError(Twine("cannot run ") + Program);
}

inline std::vector<PassPlugin> loadPlugins(ArrayRef<std::string> Paths) {
  std::vector<PassPlugin> Plugins;
  for (const std::string &Path : Paths)
    Plugins.push_back(Check(PassPlugin::Load(Path)));
  return Plugins;
}

inline std::string messageOf(const DiagnosticInfo &Info) {
  std::string Message;
  raw_string_ostream OS(Message);
  DiagnosticPrinterRawOStream Printer(OS);
  Info.print(Printer);
  return Message;
}

inline std::unique_ptr<ToolOutputFile> openOutput(StringRef Path) {
  std::error_code Failure;
  auto File = std::make_unique<ToolOutputFile>(Path, Failure, sys::fs::OF_None);
  Check(errorCodeToError(Failure));
  return File;
}

// The exit status. From LLVM 23, an error does not end a tool at once.
inline int finish(const LLVMContext &Context, ToolOutputFile &File) {
  if (Context.getDiagHandlerPtr()->HasErrors)
    return 1;
  File.keep();
  return 0;
}

// As opt and llc do, it gives a module without a layout that of its triple, or of `Wanted`.
inline std::unique_ptr<Module> readModule(StringRef Path, StringRef Wanted, LLVMContext &Context) {
  auto Layout = [&](StringRef Own, StringRef Given) -> std::optional<std::string> {
    Triple Target(Triple::normalize(Wanted.empty() ? Own : Wanted));
    if (!Given.empty() || Target.getArch() == Triple::UnknownArch)
      return std::nullopt;
    return Target.computeDataLayout();
  };
  SMDiagnostic Complaint;
  auto M = parseIRFile(Path, Complaint, Context, ParserCallbacks(Layout));
  if (!M) {
    Complaint.print("", errs());
    exit(1);
  }
  if (!Wanted.empty())
    M->setTargetTriple(Triple(Triple::normalize(Wanted)));
  return M;
}

// A pass builder with its analyses and its plugins.
struct Optimizer {
  PassInstrumentationCallbacks Callbacks;
  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Components;
  ModuleAnalysisManager Modules;
  StandardInstrumentations Standard;
  PassBuilder Builder;

  Optimizer(LLVMContext &Context, TargetMachine *Machine, ArrayRef<PassPlugin> Plugins,
            PipelineTuningOptions Tuning, bool LogsPasses)
      : Standard(Context, LogsPasses), Builder(Machine, Tuning, {}, &Callbacks) {
    Standard.registerCallbacks(Callbacks, &Modules);
    for (const PassPlugin &Plugin : Plugins)
      Plugin.registerPassBuilderCallbacks(Builder);
    Builder.registerModuleAnalyses(Modules);
    Builder.registerCGSCCAnalyses(Components);
    Builder.registerFunctionAnalyses(Functions);
    Builder.registerLoopAnalyses(Loops);
    Builder.crossRegisterProxies(Loops, Functions, Components, Modules);
  }
};

inline void generateCode(Module &M, TargetMachine &Machine, ArrayRef<PassPlugin> Plugins,
                         CodeGenFileType Kind, raw_ostream &Out) {
  buffer_ostream OS(Out);
  for (const PassPlugin &Plugin : Plugins)
    if (Plugin.invokePreCodeGenCallback(M, Machine, Kind, OS))
      return;
  legacy::PassManager Passes;
  Passes.add(new TargetLibraryInfoWrapperPass(M.getTargetTriple()));
  if (Machine.addPassesToEmitFile(Passes, OS, nullptr, Kind))
    reportFatalUsageError("the target cannot write this kind of file");
  Passes.run(M);
}
