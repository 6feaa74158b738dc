// clang -cc1 for AMDGPU alone, to be linked with LLVM's archives as classic ROCm's is.

#include "clang/Frontend/CompilerInstance.h"
#include "clang/FrontendTool/Utils.h"
#include "llvm-c/Target.h"
#include "llvm/Support/VirtualFileSystem.h"

static void createDiagnostics(clang::CompilerInstance &Clang) {
#if LLVM_VERSION_MAJOR >= 22
  Clang.createVirtualFileSystem();
  Clang.createDiagnostics();
#elif LLVM_VERSION_MAJOR >= 20
  Clang.createDiagnostics(*llvm::vfs::getRealFileSystem());
#else
  Clang.createDiagnostics();
#endif
}

int main(int Count, const char **Words) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();

  clang::CompilerInstance Parser, Clang;
  createDiagnostics(Parser);
  if (!clang::CompilerInvocation::CreateFromArgs(Clang.getInvocation(), {Words + 1, Words + Count},
                                                 Parser.getDiagnostics(), Words[0]))
    return 1;
  createDiagnostics(Clang);
  return !clang::ExecuteCompilerInvocation(&Clang);
}
