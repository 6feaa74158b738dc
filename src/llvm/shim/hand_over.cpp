// Gives the host a finished object, through the one hook that clang and lld share: the target's
// printer.

#include "expose.h"
#include "shim.h"

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCAssembler.h"
#include "llvm/MC/MCELFObjectWriter.h"
#include "llvm/MC/MCObjectStreamer.h"
#include "llvm/MC/MCObjectWriter.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

namespace llvm {
class ELFObjectWriter;
}

using namespace llvm;

namespace {

EXPOSE(Target, AsmPrinterCtorFn);

constexpr const char *Mark = "amdgpu-rs.emptied";

// The registry is the process's, and a printer's constructor gets no state.
struct {
  std::mutex Lock;
  Target *Changed = nullptr;
  Target::AsmPrinterCtorTy Original = nullptr;
  std::string Object;
  bool HasOnePrinter = false;
} Pending;

// ROCm 6.4 keeps the writer's stream in a class that no header declares.
template <typename Writer, typename = void> struct StreamOf : std::false_type {
  static raw_ostream &get(MCObjectWriter &) {
    report_fatal_error("amdgpu-rs: no way to hand over");
  }
};
template <typename Writer>
struct StreamOf<Writer, decltype(void(std::declval<Writer &>().OS))> : std::true_type {
  static raw_ostream &get(MCObjectWriter &Base) { return static_cast<Writer &>(Base).OS; }
};

// lld makes one for each partition, on threads of their own. It ignores those that write nothing.
struct Printer final : AsmPrinter {
  Printer(TargetMachine &Machine, std::unique_ptr<MCStreamer> Streamer)
      : AsmPrinter(Machine, std::move(Streamer)) {}

  bool doInitialization(Module &M) override {
    if (!M.getNamedMetadata(Mark) || OutStreamer->hasRawTextSupport())
      report_fatal_error("amdgpu-rs: the host generates other code than the cache expected; unset "
                         "AMDGPU_RS_CACHE, and please report it as CONTRIBUTING.md in "
                         "amdgpu-rs's source describes",
                         /*gen_crash_diag=*/false);
    auto &Writer = static_cast<MCObjectStreamer &>(*OutStreamer).getAssembler().getWriter();
    std::lock_guard Guard(Pending.Lock);
    StreamOf<ELFObjectWriter>::get(Writer) << std::exchange(Pending.Object, {});
    return false;
  }

  bool runOnMachineFunction(MachineFunction &) override { return false; }
  bool doFinalization(Module &) override { return false; }
};

AsmPrinter *makePrinter(TargetMachine &Machine, std::unique_ptr<MCStreamer> &&Streamer) {
  if (Pending.HasOnePrinter)
    restorePrinter();
  return new Printer(Machine, std::move(Streamer));
}

} // namespace

void restorePrinter() {
  std::lock_guard Guard(Pending.Lock);
  if (Target *Changed = std::exchange(Pending.Changed, nullptr))
    TargetRegistry::RegisterAsmPrinter(*Changed, Pending.Original);
}

extern "C" {

void amdgpu_rs_discard_contents(Module *M) {
  M->dropAllReferences();
  SmallVector<GlobalValue *> Globals;
  for (GlobalValue &Global : M->global_values())
    Globals.push_back(&Global);
  for (GlobalValue *Global : Globals) {
    Global->replaceAllUsesWith(PoisonValue::get(Global->getType()));
    Global->eraseFromParent();
  }
  M->setModuleInlineAsm(StringRef());
  M->getOrInsertNamedMetadata(Mark)->addOperand(MDNode::get(M->getContext(), {}));
}

bool amdgpu_rs_can_hand_over() { return StreamOf<ELFObjectWriter>::value; }

void amdgpu_rs_hand_over(TargetMachine *Machine, Text Object, bool HasOnePrinter) {
  restorePrinter();
  Pending.Changed = const_cast<Target *>(&Machine->getTarget());
  Pending.Original = std::exchange(member(AsmPrinterCtorFn{}, *Pending.Changed), makePrinter);
  Pending.Object = Object.str();
  Pending.HasOnePrinter = HasOnePrinter;
}

bool amdgpu_rs_is_emptied(Module *M) { return M->getNamedMetadata(Mark); }
}
