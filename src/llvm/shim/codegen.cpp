// Runs the real back end, and looks at each function's machine code on its way through.

#include "shim.h"
#include "variants.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LLVMRemarkStreamer.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// The twin of `Event` in codegen.rs, which says what each one carries.
enum class Event : uint32_t {
  Error,
  Dropped,
  MachineCpu,
  MachineFeatures,
  MissingAnchor,
  Selected,
  Slot,
  Temporary,
  Merged,
  Scheduled,
  ScalarSpill,
  VectorSpill,
  Finished,
  Features,
  Register,
  SavedRegister,
  Call,
  Frame,
  Object,
};

// The twin of `Listener` in codegen.rs.
struct Listener {
  void *State;
  void (*Hear)(void *, Event, LLVMValueRef, Text, uint64_t);

  void operator()(Event What, const Value *Subject, StringRef Words, uint64_t Number = 0) const {
    Hear(State, What, wrap(Subject), toText(Words), Number);
  }
};

// The twins of the bits in codegen.rs.
constexpr uint64_t Computed = 1, PassedOn = 2, Named = 4, WorkedOn = 8;

namespace {

struct ErrorCatcher final : DiagnosticHandler {
  Listener Tell;

  explicit ErrorCatcher(Listener Tell) : Tell(Tell) {}
  bool isAnalysisRemarkEnabled(StringRef) const override { return false; }
  bool isMissedOptRemarkEnabled(StringRef) const override { return false; }
  bool isPassedOptRemarkEnabled(StringRef) const override { return false; }
  bool isAnyRemarkEnabled() const override { return false; }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    if (Info.getSeverity() == DS_Error) {
      std::string Words;
      raw_string_ostream OS(Words);
      DiagnosticPrinterRawOStream Printer(OS);
      Info.print(Printer);
      Tell(Event::Error, nullptr, Words);
    }
    return true;
  }
};

void tellSlots(const MachineFunction &MF, Listener Tell) {
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  int64_t ArgumentBytes = 0;
  for (int Index = Frame.getObjectIndexBegin(); Index < 0; ++Index)
    if (!Frame.isDeadObjectIndex(Index))
      ArgumentBytes =
          std::max(ArgumentBytes, Frame.getObjectOffset(Index) + Frame.getObjectSize(Index));
  Tell(Event::Selected, &MF.getFunction(), "", ArgumentBytes);
  for (int Index = 0; Index < Frame.getObjectIndexEnd(); ++Index)
    if (Frame.isDeadObjectIndex(Index))
      continue;
    else if (Frame.getObjectAllocation(Index))
      Tell(Event::Slot, Frame.getObjectAllocation(Index), "", Frame.getObjectSize(Index));
    else if (!Frame.isSpillSlotObjectIndex(Index))
      Tell(Event::Temporary, &MF.getFunction(), "", Frame.getObjectSize(Index));
}

void tellSpills(const MachineFunction &MF, Event What, Listener Tell) {
  const TargetInstrInfo &Instructions = *MF.getSubtarget().getInstrInfo();
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block.instrs())
      if (MI.mayStore() && Instructions.getName(MI.getOpcode()).contains("_SPILL_"))
        Tell(What, &MF.getFunction(), Instructions.getName(MI.getOpcode()));
}

void tellFinishedCode(const MachineFunction &MF, Listener Tell) {
  const Function *F = &MF.getFunction();
  const TargetRegisterInfo &Registers = *MF.getSubtarget().getRegisterInfo();
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  Tell(Event::Finished, F, MF.getSubtarget().getCPU(), Frame.hasVarSizedObjects());
  if (is_contained({CallingConv::AMDGPU_KERNEL, CallingConv::SPIR_KERNEL}, F->getCallingConv()))
    Tell(Event::Features, nullptr, featureNames(MF.getSubtarget()));
  uint64_t Realignment = Registers.hasStackRealignment(MF) ? Frame.getMaxAlign().value() : 0;
  Tell(Event::Frame, F, "", Frame.getStackSize() + Realignment);
  for (const CalleeSavedInfo &Saved : Frame.getCalleeSavedInfo())
    Tell(Event::SavedRegister, F, Registers.getName(Saved.getReg()));

  const TargetInstrInfo &Instructions = *MF.getSubtarget().getInstrInfo();
  DenseMap<unsigned, uint64_t> Uses;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &MI : Block.instrs()) {
      const GlobalValue *Callee = nullptr;
      bool OnlyMoves =
          !MI.isInlineAsm() && (MI.isBundle() || MI.isCall() || MI.isMetaInstruction() ||
                                MI.mayLoadOrStore(MachineInstr::IgnoreBundle) ||
                                Instructions.getName(MI.getOpcode()).starts_with("V_ACCVGPR"));
      for (const MachineOperand &Operand : MI.operands()) {
        if (Operand.isGlobal())
          Callee = Operand.getGlobal();
        if (!Operand.isReg() || !Operand.getReg().isPhysical() || MI.isDebugInstr())
          continue;
        Uses[Operand.getReg()] |=
            (MI.isCall() || MI.isMetaInstruction() ? PassedOn : Computed) |
            (!Operand.isImplicit() || MI.isInlineAsm() || MI.isBundle() ? Named : 0) |
            (OnlyMoves ? 0 : WorkedOn);
      }
      if (MI.isCall(MachineInstr::IgnoreBundle))
        Tell(Event::Call, Callee, "", MI.isReturn(MachineInstr::IgnoreBundle));
    }
  // As in the back end's own count, VCC is also used if a call's mask lets the callee overwrite it.
  auto All = seq(1u, Registers.getNumRegs());
  auto Vcc = find_if(All, [&](unsigned R) { return StringRef(Registers.getName(R)) == "VCC_LO"; });
  if (Vcc != All.end() && MF.getRegInfo().isPhysRegUsed(*Vcc))
    Uses[*Vcc] |= PassedOn;
  for (auto [Register, Use] : Uses)
    Tell(Event::Register, F, Registers.getName(Register), Use);
}

template <Event What> struct Probe final : MachineFunctionPass {
  static inline char ID;
  Listener Tell;

  explicit Probe(Listener Tell) : MachineFunctionPass(ID), Tell(Tell) {}
  StringRef getPassName() const override { return "amdgpu-rs probe"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (What == Event::Selected)
      tellSlots(MF, Tell);
    else if (What == Event::Finished)
      tellFinishedCode(MF, Tell);
    else if (What == Event::Merged || What == Event::Scheduled)
      Tell(What, &MF.getFunction(), "", reinterpret_cast<uintptr_t>(&MF));
    else
      tellSpills(MF, What, Tell);
    return false;
  }
};

// Empties the functions that a walk of LLVM's call graph does not find.
struct DropUnreferenced final : ModulePass {
  static inline char ID;
  Listener Tell;

  explicit DropUnreferenced(Listener Tell) : ModulePass(ID), Tell(Tell) {}

  bool runOnModule(Module &M) override {
    SmallPtrSet<const Function *, 32> Found;
    {
      CallGraph Graph(M);
      for (CallGraphNode *Node : depth_first(Graph.getExternalCallingNode()))
        Found.insert(Node->getFunction());
    }
    for (Function &F : M)
      if (!F.isDeclaration() && !Found.contains(&F)) {
        Tell(Event::Dropped, &F, "");
        F.deleteBody();
      }
    return true;
  }
};

// Whether the back end counts registers for the whole module at once. It then crashes on a function
// that its walk of the call graph did not compile.
bool countsRegistersByModule() {
  const PassInfo *Info = Pass::lookupPassInfo(StringRef("amdgpu-resource-usage"));
  if (!Info || !Info->getNormalCtor())
    return false;
  return std::unique_ptr<Pass>(Info->createPass())->getPassKind() == PT_Module;
}

template <Event What> Pass *makeProbe(Listener Tell) { return new Probe<What>(Tell); }

// A pass added after the target's pipeline would find the machine code already freed.
class ProbedPipeline final : public legacy::PassManager {
  // A probe goes before each pass whose name starts like this.
  struct Anchor {
    StringRef Name;
    Pass *(*Make)(Listener);
    bool IsFound = false;
  } Anchors[6] = {
      {"Finalize ISel", makeProbe<Event::Selected>},
      {"Eliminate PHI nodes", makeProbe<Event::Merged>},
      // An unoptimized pipeline has no such pass, and needs none.
      {"SI optimize exec mask operations pre-RA", makeProbe<Event::Scheduled>, true},
      {"SI lower SGPR spill instructions", makeProbe<Event::ScalarSpill>},
      {"Prologue/Epilogue Insertion", makeProbe<Event::VectorSpill>},
      {"Free MachineFunction", makeProbe<Event::Finished>},
  };
  Listener Tell;
  bool MustDropUnreferenced = countsRegistersByModule();

public:
  explicit ProbedPipeline(Listener Tell) : Tell(Tell) {}

  void add(Pass *Next) override {
    const PassInfo *Info = Pass::lookupPassInfo(Next->getPassID());
    if (Info && Info->getPassArgument() == "DummyCGSCCPass" &&
        std::exchange(MustDropUnreferenced, false))
      PassManager::add(new DropUnreferenced(Tell));
    for (Anchor &Place : Anchors)
      if (Next->getPassName().starts_with(Place.Name)) {
        PassManager::add(Place.Make(Tell));
        Place.IsFound = true;
      }
    PassManager::add(Next);
  }

  void tellMissingAnchors() const {
    for (const Anchor &Place : Anchors)
      if (!Place.IsFound)
        Tell(Event::MissingAnchor, nullptr, Place.Name);
  }
};

void generate(Module &M, TargetMachine &Machine, legacy::PassManager &Pipeline, Listener Tell) {
  Tell(Event::MachineCpu, nullptr, Machine.getTargetCPU());
  Tell(Event::MachineFeatures, nullptr, featureNames(pointee(Machine.getMCSubtargetInfo())));
  Pipeline.add(new TargetLibraryInfoWrapperPass(Machine.getTargetTriple()));
  // The pipeline's streamer keeps the stream, so it is never freed.
  auto *Object = new SmallString<0>;
  auto *OS = new raw_svector_ostream(*Object);
  if (!Machine.addPassesToEmitFile(Pipeline, *OS, nullptr, CodeGenFileType::ObjectFile))
    Pipeline.run(M);
  Tell(Event::Object, nullptr, *Object);
}

} // namespace

extern "C" {

bool amdgpu_rs_has_flag(Text Name) { return cl::getRegisteredOptions().count(Name.str()); }

// A negative level keeps the host's.
void amdgpu_rs_compile(LLVMModuleRef Scratch, TargetMachine *Host, int Level, Listener Tell) {
  Module &M = *unwrap(Scratch);
  M.getContext().setLLVMRemarkStreamer(nullptr);
  M.getContext().setDiagnosticHandler(std::make_unique<ErrorCatcher>(Tell));

  // Nothing here is freed, since the process is about to end.
  TargetMachine *Machine = Host->getTarget().createTargetMachine(
      tripleArgument(Host->getTarget(), Host->getTargetTriple(), 0), Host->getTargetCPU(),
      Host->getTargetFeatureString(), Host->Options, Host->getRelocationModel(),
      Host->getCodeModel(), Level < 0 ? Host->getOptLevel() : CodeGenOptLevel(Level));
  M.setDataLayout(Machine->createDataLayout());
  auto *Pipeline = new ProbedPipeline(Tell);
  generate(M, *Machine, *Pipeline, Tell);
  Pipeline->tellMissingAnchors();
}

// With the host's own machine, which keeps its subtargets from one module to the next.
void amdgpu_rs_compile_standalone(Module *M, TargetMachine *Machine, bool WithProbes,
                                  Listener Tell) {
  std::unique_ptr<legacy::PassManager> Pipeline(WithProbes ? new ProbedPipeline(Tell)
                                                           : new legacy::PassManager);
  generate(*M, *Machine, *Pipeline, Tell);
  if (WithProbes)
    static_cast<ProbedPipeline &>(*Pipeline).tellMissingAnchors();
}

// Null if the text is not IR.
Module *amdgpu_rs_parse_scratch(Text Source) {
  SMDiagnostic Complaint;
  return parseAssemblyString(Source.str().str(), Complaint, *new LLVMContext).release();
}

void amdgpu_rs_replace_body_with_unreachable(LLVMValueRef Subject) {
  Function &F = *unwrap<Function>(Subject);
  F.dropAllReferences();
  new UnreachableInst(F.getContext(), BasicBlock::Create(F.getContext(), "", &F));
}
}
