// The shim covers only what LLVM's C API lacks, and makes no decisions.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Config/llvm-config.h"

namespace llvm {
enum DiagnosticSeverity : char;
class LLVMContext;
class MCSubtargetInfo;
class Module;
class TargetMachine;
template <typename, typename...> class AnalysisManager;
} // namespace llvm

// The twin of `Text` in sys.rs.
struct Text {
  const char *Data;
  size_t Size;

  llvm::StringRef str() const { return {Data, Size}; }
};

inline Text toText(llvm::StringRef S) { return {S.data(), S.size()}; }

// The twin of `Sink` in sys.rs.
struct Sink {
  void *Buffer;
  void (*Append)(void *, Text);

  void append(llvm::StringRef S) const { Append(Buffer, toText(S)); }
};

struct DefaultPipeline;

// The twin of `Host` in host.rs.
struct Host {
  llvm::AnalysisManager<llvm::Module> *Analyses;
  llvm::TargetMachine *Machine;
  const DefaultPipeline *Starting;
};

// The features that are on, each followed by a space.
std::string featureNames(const llvm::MCSubtargetInfo &Subtarget);

void diagnoseMessage(llvm::LLVMContext &Context, llvm::DiagnosticSeverity Severity,
                     llvm::StringRef Words);

// Lets the target print code again after an object was handed over.
void restorePrinter();
