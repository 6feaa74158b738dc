// Takes diagnostics down as plain data, and gives them to a host's handler later, as the classes
// they were.

#include "shim.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

// The twins of `DiagnosticClass` and `Diagnostic` in recording.rs.
enum class Class : uint32_t {
  Plain,
  Passed,
  Missed,
  Analysis,
  AnalysisOfRounding,
  AnalysisOfAliasing,
  OptimizationFailure,
  Unsupported,
  InlineAsm,
  Assembler,
  DontCall,
  StackSize,
  ResourceLimit,
};

struct Recorded {
  Class Kind;
  uint32_t Severity, Line, Column;
  uint64_t Cookie, Size, Limit;
  Text Pass, Name, Function, File, Directory, Message;
};

namespace {

Class classOf(int Kind) {
  switch (Kind) {
  case DK_OptimizationRemark:
  case DK_MachineOptimizationRemark:
    return Class::Passed;
  case DK_OptimizationRemarkMissed:
  case DK_MachineOptimizationRemarkMissed:
    return Class::Missed;
  case DK_OptimizationRemarkAnalysis:
  case DK_MachineOptimizationRemarkAnalysis:
    return Class::Analysis;
  case DK_OptimizationRemarkAnalysisFPCommute:
    return Class::AnalysisOfRounding;
  case DK_OptimizationRemarkAnalysisAliasing:
    return Class::AnalysisOfAliasing;
  case DK_OptimizationFailure:
    return Class::OptimizationFailure;
  case DK_Unsupported:
    return Class::Unsupported;
  case DK_InlineAsm:
    return Class::InlineAsm;
  case DK_SrcMgr:
    return Class::Assembler;
  case DK_DontCall:
    return Class::DontCall;
  case DK_StackSize:
    return Class::StackSize;
  case DK_ResourceLimit:
    return Class::ResourceLimit;
  default:
    return Class::Plain;
  }
}

struct Recorder final : DiagnosticHandler {
  // Says which remarks are wanted; none if it is null.
  const DiagnosticHandler *Filter;
  void *State;
  void (*Hear)(void *, const Recorded *);

  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Filter && Filter->isAnalysisRemarkEnabled(Pass);
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return Filter && Filter->isMissedOptRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return Filter && Filter->isPassedOptRemarkEnabled(Pass);
  }
  bool isAnyRemarkEnabled() const override { return Filter && Filter->isAnyRemarkEnabled(); }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    Recorded R{};
    R.Kind = classOf(Info.getKind());
    R.Severity = Info.getSeverity();
    std::string Message, Name, Path;
    auto Locate = [&](const DiagnosticInfoWithLocationBase &At) {
      R.Function = toText(At.getFunction().getName());
      if (!At.isLocationAvailable())
        return;
      StringRef File;
      At.getLocation(File, R.Line, R.Column);
      Path = At.getAbsolutePath();
      StringRef Directory = Path;
      R.File = toText(File);
      R.Directory = toText(Directory.consume_back(File) ? Directory : "");
    };
    if (Class::Passed <= R.Kind && R.Kind <= Class::OptimizationFailure) {
      auto &Remark = static_cast<const DiagnosticInfoOptimizationBase &>(Info);
      Locate(Remark);
      R.Pass = toText(Remark.getPassName());
      R.Name = toText(Remark.getRemarkName());
      Message = Remark.getMsg();
    } else if (auto *Unsupported = dyn_cast<DiagnosticInfoUnsupported>(&Info)) {
      Locate(*Unsupported);
      Message = Unsupported->getMessage().str();
    } else if (auto *Assembly = dyn_cast<DiagnosticInfoInlineAsm>(&Info)) {
      R.Cookie = Assembly->getLocCookie();
      Message = Assembly->getMsgStr().str();
    } else if (auto *Assembler = dyn_cast<DiagnosticInfoSrcMgr>(&Info)) {
      const SMDiagnostic &Said = Assembler->getSMDiag();
      R.Cookie = Assembler->getLocCookie();
      R.Size = Assembler->isInlineAsmDiag();
      R.File = toText(Said.getFilename());
      R.Line = Said.getLoc().isValid() ? Said.getLineNo() : 0;
      R.Column = Said.getColumnNo();
      R.Name = toText(Said.getLineContents());
      Message = Said.getMessage();
    } else if (auto *Call = dyn_cast<DiagnosticInfoDontCall>(&Info)) {
      R.Cookie = Call->getLocCookie();
      R.Name = toText(Call->getFunctionName());
      Message = Call->getNote();
    } else if (auto *Resource = dyn_cast<DiagnosticInfoResourceLimit>(&Info)) {
      R.Function = toText(Resource->getFunction().getName());
      Name = Twine(Resource->getResourceName()).str();
      R.Name = toText(Name);
      R.Size = Resource->getResourceSize();
      R.Limit = Resource->getResourceLimit();
    } else {
      raw_string_ostream OS(Message);
      DiagnosticPrinterRawOStream Printer(OS);
      Info.print(Printer);
    }
    R.Message = toText(Message);
    Hear(State, &R);
    return true;
  }
};

// Stands before the host's handler, until the host puts another in its place.
struct Tap final : DiagnosticHandler {
  std::unique_ptr<DiagnosticHandler> Hosts;
  Recorder Listener;
  void (*Resume)(void *), (*End)(void *);

  ~Tap() override { End(Listener.State); }

  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Hosts->isAnalysisRemarkEnabled(Pass);
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return Hosts->isMissedOptRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return Hosts->isPassedOptRemarkEnabled(Pass);
  }
  bool isAnyRemarkEnabled() const override { return Hosts->isAnyRemarkEnabled(); }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    Hosts->HasErrors |= HasErrors;
    auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (Remark && (!Remark->isEnabled() || Remark->isVerbose()))
      return Hosts->handleDiagnostics(Info);
    Listener.handleDiagnostics(Info);
    bool IsHandled = Hosts->handleDiagnostics(Info);
    Resume(Listener.State);
    return IsHandled;
  }
};

// The function that a diagnostic is about may be one that the optimizer made.
Function &subject(Module &M, Module &Scratch, StringRef Name) {
  if (Function *F = M.getFunction(Name); F && !F->isDeclaration())
    return *F;
  auto *Signature = FunctionType::get(Type::getVoidTy(M.getContext()), false);
  Function *F = Function::Create(Signature, Function::ExternalLinkage, Name, Scratch);
  new UnreachableInst(M.getContext(), BasicBlock::Create(M.getContext(), "", F));
  return *F;
}

DiagnosticLocation location(Module &Scratch, const Recorded &R) {
  if (R.File.str().empty())
    return {};
  DIBuilder Builder(Scratch);
  DIFile *File = Builder.createFile(R.File.str(), R.Directory.str());
  DISubprogram *Scope = Builder.createFunction(File, "", "", File, R.Line, nullptr, R.Line);
  return DebugLoc(DILocation::get(Scratch.getContext(), R.Line, R.Column, Scope));
}

void replayAssembler(Module &M, const Recorded &R) {
  SourceMgr Sources;
  SMLoc Place;
  if (R.Line) {
    std::string Lines = std::string(R.Line - 1, '\n') + R.Name.str().str() + "\n";
    auto Buffer = MemoryBuffer::getMemBufferCopy(Lines, R.File.str());
    Place = SMLoc::getFromPointer(Buffer->getBufferStart() +
                                  std::min<size_t>(R.Line - 1 + R.Column, Lines.size() - 1));
    Sources.AddNewSourceBuffer(std::move(Buffer), {});
  }
  auto Kind = R.Severity == DS_Warning ? SourceMgr::DK_Warning
              : R.Severity == DS_Note  ? SourceMgr::DK_Note
                                       : SourceMgr::DK_Remark;
  SMDiagnostic Said = Sources.GetMessage(Place, Kind, R.Message.str());
  M.getContext().diagnose(DiagnosticInfoSrcMgr(Said, M.getName(), R.Size, R.Cookie));
}

} // namespace

extern "C" {

void amdgpu_rs_record_diagnostics(Module *M, Module *Filter, void *State,
                                  void (*Hear)(void *, const Recorded *)) {
  auto Handler = std::make_unique<Recorder>();
  Handler->Filter = Filter ? Filter->getContext().getDiagHandlerPtr() : nullptr;
  Handler->State = State;
  Handler->Hear = Hear;
  M->getContext().setDiagnosticHandler(std::move(Handler), /*RespectFilters=*/true);
}

void amdgpu_rs_tap_diagnostics(Module *M, void *State, void (*Hear)(void *, const Recorded *),
                               void (*Resume)(void *), void (*End)(void *)) {
  auto Handler = std::make_unique<Tap>();
  Handler->Hosts = M->getContext().getDiagnosticHandler();
  Handler->HasErrors = Handler->Hosts->HasErrors;
  Handler->Listener.State = State;
  Handler->Listener.Hear = Hear;
  Handler->Resume = Resume;
  Handler->End = End;
  M->getContext().setDiagnosticHandler(std::move(Handler));
}

void amdgpu_rs_replay_diagnostic(Module *M, const Recorded *Entry) {
  const Recorded &R = *Entry;
  LLVMContext &Context = M->getContext();
  Module Scratch("", Context);
  Function &F = subject(*M, Scratch, R.Function.str());
  auto Severity = DiagnosticSeverity(R.Severity);
  std::string Pass(R.Pass.str()), Name(R.Name.str()), Message(R.Message.str());
  auto Remark = [&](auto *Tag) {
    std::remove_pointer_t<decltype(Tag)> Info(Pass.c_str(), Name, location(Scratch, R),
                                              &F.getEntryBlock());
    Info.insert(Message);
    Context.diagnose(Info);
  };
  switch (R.Kind) {
  case Class::Plain:
    return diagnoseMessage(Context, Severity, Message);
  case Class::Passed:
    return Remark((OptimizationRemark *)nullptr);
  case Class::Missed:
    return Remark((OptimizationRemarkMissed *)nullptr);
  case Class::Analysis:
    return Remark((OptimizationRemarkAnalysis *)nullptr);
  case Class::AnalysisOfRounding:
    return Remark((OptimizationRemarkAnalysisFPCommute *)nullptr);
  case Class::AnalysisOfAliasing:
    return Remark((OptimizationRemarkAnalysisAliasing *)nullptr);
  case Class::OptimizationFailure:
    return Remark((DiagnosticInfoOptimizationFailure *)nullptr);
  case Class::Unsupported:
    return Context.diagnose(DiagnosticInfoUnsupported(F, Message, location(Scratch, R), Severity));
  case Class::InlineAsm:
    return Context.diagnose(DiagnosticInfoInlineAsm(R.Cookie, Message, Severity));
  case Class::Assembler:
    return replayAssembler(*M, R);
  case Class::DontCall:
    return Context.diagnose(DiagnosticInfoDontCall(Name, Message, Severity, R.Cookie));
  case Class::StackSize:
    return Context.diagnose(DiagnosticInfoStackSize(F, R.Size, R.Limit, Severity));
  case Class::ResourceLimit:
    return Context.diagnose(
        DiagnosticInfoResourceLimit(F, Name.c_str(), R.Size, R.Limit, Severity));
  }
}
}
