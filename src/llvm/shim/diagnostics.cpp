// Errors, warnings and optimization remarks.

#include "shim.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LLVMContext.h"

using namespace llvm;

// The twin of `RemarkKind` in diagnostics.rs.
enum class RemarkKind : uint32_t { Passed, Missed, Analysis };

namespace {

class Message final : public DiagnosticInfo {
  StringRef Words;

  static int kind() {
    static const int Kind = getNextAvailablePluginDiagnosticKind();
    return Kind;
  }

public:
  Message(DiagnosticSeverity Severity, StringRef Words)
      : DiagnosticInfo(kind(), Severity), Words(Words) {}
  void print(DiagnosticPrinter &Printer) const override { Printer << Words; }
};

template <typename Remark>
void emit(Function &F, const char *Pass, StringRef Name, ArrayRef<Text> KeysAndValues) {
  Remark R(Pass, Name, F.getSubprogram(), &F.getEntryBlock());
  for (size_t I = 0; I < KeysAndValues.size(); I += 2)
    R.insert(typename Remark::Argument(KeysAndValues[I].str(), KeysAndValues[I + 1].str()));
  F.getContext().diagnose(R);
}

} // namespace

void diagnoseMessage(LLVMContext &Context, DiagnosticSeverity Severity, StringRef Words) {
  Context.diagnose(Message(Severity, Words));
}

extern "C" {

void amdgpu_rs_diagnose(LLVMContextRef Context, bool IsError, Text Words) {
  diagnoseMessage(*unwrap(Context), IsError ? DS_Error : DS_Warning, Words.str());
}

bool amdgpu_rs_wants_remarks(LLVMContextRef Context, const char *Pass) {
  return unwrap(Context)->getLLVMRemarkStreamer() ||
         unwrap(Context)->getDiagHandlerPtr()->isAnyRemarkEnabled(Pass);
}

bool amdgpu_rs_wants_missed_remarks(LLVMContextRef Context, const char *Pass) {
  return unwrap(Context)->getDiagHandlerPtr()->isMissedOptRemarkEnabled(Pass);
}

void amdgpu_rs_remark(LLVMValueRef Subject, RemarkKind Kind, const char *Pass, Text Name,
                      const Text *KeysAndValues, size_t Size) {
  auto *Emit = Kind == RemarkKind::Passed   ? emit<OptimizationRemark>
               : Kind == RemarkKind::Missed ? emit<OptimizationRemarkMissed>
                                            : emit<OptimizationRemarkAnalysis>;
  Emit(*unwrap<Function>(Subject), Pass, Name.str(), {KeysAndValues, Size});
}
}
