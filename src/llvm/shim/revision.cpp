// An analysis whose only result is whether it has been invalidated.

#include "shim.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

#include <atomic>

using namespace llvm;

namespace {

struct Revision : AnalysisInfoMixin<Revision> {
  static inline AnalysisKey Key;
  struct Result {
    uint64_t Number;
  };

  static StringRef name() { return "amdgpu-rs::ResourceUsageAnalysis"; }

  Result run(Module &, ModuleAnalysisManager &) {
    static std::atomic<uint64_t> Next;
    return {Next++};
  }
};

} // namespace

extern "C" uint64_t amdgpu_rs_revision(ModuleAnalysisManager *Analyses, LLVMModuleRef M) {
  Analyses->registerPass([] { return Revision(); });
  return Analyses->getResult<Revision>(*unwrap(M)).Number;
}
