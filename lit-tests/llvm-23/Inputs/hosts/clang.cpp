// Stands for clang. The real driver plans the jobs and the real front end writes the IR. That clang
// has no AMDGPU target, and another C++ library than the plugin, so this program optimizes the IR
// and generates its code.

#include "host.h"

#include "llvm/Bitcode/BitcodeWriterPass.h"
#include "llvm/IRPrinter/IRPrintingPasses.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

namespace {

// The arguments of `clang -cc1`.
struct Job {
  Words Command;

  bool has(StringRef Flag) const { return is_contained(Command, Flag); }

  // What follows `Flag` in its word if it ends in `=`, and otherwise the next word.
  Words values(StringRef Flag) const {
    Words Found;
    for (auto [Index, Word] : enumerate(Command))
      if (Flag.ends_with("=") && StringRef(Word).starts_with(Flag))
        Found.push_back(Word.substr(Flag.size()));
      else if (Word == Flag)
        Found.push_back(Command.at(Index + 1));
    return Found;
  }

  std::string value(StringRef Flag) const {
    return values(Flag).empty() ? "" : values(Flag).back();
  }

  std::string lastOf(std::initializer_list<StringRef> Flags) const {
    auto Last = std::find_first_of(Command.rbegin(), Command.rend(), Flags.begin(), Flags.end());
    return Last == Command.rend() ? "" : *Last;
  }

  // `Separate` flags go with their values, and `Starts` with any word that they begin.
  Words without(ArrayRef<StringRef> Separate, ArrayRef<StringRef> Starts) const {
    Words Kept;
    for (auto Word = Command.begin(); Word != Command.end(); ++Word)
      if (is_contained(Separate, *Word))
        ++Word;
      else if (none_of(Starts,
                       [&](StringRef Start) { return StringRef(*Word).starts_with(Start); }))
        Kept.push_back(*Word);
    return Kept;
  }
};

struct ClangHandler final : DiagnosticHandler {
  const Job &J;

  explicit ClangHandler(const Job &J) : J(J) {}

  bool wants(StringRef Flag, StringRef Pass) const {
    return !J.value(Flag).empty() && Regex(J.value(Flag)).match(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override { return wants("-Rpass=", Pass); }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return wants("-Rpass-missed=", Pass);
  }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return wants("-Rpass-analysis=", Pass);
  }
  bool isAnyRemarkEnabled() const override {
    return any_of(J.Command, [](StringRef Word) { return Word.starts_with("-Rpass"); });
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    bool IsSilenced = Info.getSeverity() == DS_Warning && J.has("-w");
    if (!IsSilenced && (!Remark || Remark->isEnabled()))
      errs() << LLVMContext::getDiagnosticMessagePrefix(Info.getSeverity()) << ": "
             << messageOf(Info) << "\n";
    return true;
  }
};

std::unique_ptr<Module> runFrontEnd(const Job &J, LLVMContext &Context) {
  SmallString<0> Path;
  Check(errorCodeToError(sys::fs::createTemporaryFile("front-end", "bc", Path)));
  FileRemover Remover(Path);
  Words Command =
      J.without({"-mllvm", "-load", "-o"}, {"-fpass-plugin=", "-flto", "-emit-", "-S", "-Rpass"});
  append_range(Command, Words{"-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes", "-o",
                              Path.c_str()});
  if (sys::ExecuteAndWait(installed("bin/clang-23"), to_vector_of<StringRef>(Command)))
    return nullptr;
  auto M = readModule(Path, "", Context);
  M->setModuleIdentifier(J.Command.back());
  return M;
}

std::unique_ptr<TargetMachine> makeMachine(const Job &J, unsigned Level) {
  TargetOptions Options;
  Options.FunctionSections = J.has("-ffunction-sections");
  Options.DataSections = J.has("-fdata-sections");
  Options.EmitAddrsig = J.has("-faddrsig");
  Options.UseInitArray = Options.MCOptions.AsmVerbose = true;
  // clang records its arguments, but for the names of its input and output.
  raw_string_ostream Recorded(Options.MCOptions.CommandlineArgs);
  Words Arguments = J.without({"-o", "-main-file-name"}, {});
  for (const std::string &Word : drop_begin(Arguments))
    if (Word != J.value("-main-file-name"))
      sys::printArg(Recorded << " ", Word, /*Quote=*/true);

  Triple Target(J.value("-triple"));
  std::string Complaint;
  return std::unique_ptr<TargetMachine>(
      TargetRegistry::lookupTarget(Target, Complaint)
          ->createTargetMachine(Target, J.value("-target-cpu"),
                                join(J.values("-target-feature"), ","), Options, Reloc::PIC_, {},
                                CodeGenOptLevel(Level)));
}

int runBackEnd(const Job &J, StringRef Action) {
  Words Flags = J.values("-mllvm");
  Flags.insert(Flags.begin(), "clang");
  parseFlags(Flags);
  auto Plugins = loadPlugins(J.values("-fpass-plugin="));

  LLVMContext Context;
  Context.setDiagnosticHandler(std::make_unique<ClangHandler>(J));
  auto M = runFrontEnd(J, Context);
  if (!M)
    return 1;
  Context.setDiscardValueNames(J.has("-discard-value-names") && J.value("-x") != "ir");
  std::string Given = J.lastOf({"-O0", "-O1", "-O2", "-O3", "-Os", "-Oz"});
  unsigned Level = Given.empty() ? 0 : isDigit(Given[2]) ? Given[2] - '0' : 2;
  auto Machine = makeMachine(J, Level);
  M->setDataLayout(Machine->createDataLayout());

  auto File = openOutput(J.value("-o"));
  PipelineTuningOptions Tuning;
  Tuning.LoopUnrolling = Tuning.LoopInterleaving = Level > 1 && !J.has("-fno-unroll-loops");
  Tuning.LoopVectorization = J.has("-vectorize-loops");
  Tuning.SLPVectorization = J.has("-vectorize-slp");
  Tuning.MergeFunctions = J.has("-fmerge-functions");
  {
    Optimizer O(Context, Machine.get(), Plugins, Tuning, J.has("-fdebug-pass-manager"));
    bool IsForLink = J.has("-flto=full");
    ModulePassManager Passes;
    if (!J.has("-disable-llvm-passes"))
      Passes = IsForLink ? O.Builder.buildLTOPreLinkDefaultPipeline(OptimizationLevel(Level))
                         : O.Builder.buildPerModuleDefaultPipeline(OptimizationLevel(Level));
    if (IsForLink && !M->getModuleFlag("ThinLTO")) {
      M->addModuleFlag(Module::Error, "ThinLTO", uint32_t(0));
      M->addModuleFlag(Module::Error, "EnableSplitLTOUnit", 1);
    }
    if (Action == "-emit-llvm-bc")
      Passes.addPass(BitcodeWriterPass(File->os(), J.has("-emit-llvm-uselists"), IsForLink));
    else if (Action == "-emit-llvm")
      Passes.addPass(PrintModulePass(File->os()));
    Passes.run(*M, O.Modules);
  }
  if (!Action.starts_with("-emit-llvm"))
    generateCode(*M, *Machine, Plugins,
                 Action == "-S" ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile,
                 File->os());
  return finish(Context, *File);
}

} // namespace

int runClang(const Words &Command) {
  Job J{Command};
  if (!J.has("-cc1") && !J.has("-cc1as")) {
    // With these flags, the driver starts its jobs under the name that it was given.
    J.Command[0] = installed(("bin/" + sys::path::filename(Command[0])).str());
    J.Command.insert(J.Command.begin() + 1, {"-no-canonical-prefixes", "-fno-integrated-cc1"});
    become(installed("bin/clang-23"), J.Command);
  }
  std::string Action = J.lastOf({"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"});
  if (Action.empty())
    become(installed("bin/clang-23"), J.without({"-load", "-mllvm"}, {"-fpass-plugin="}));
  return runBackEnd(J, Action);
}
