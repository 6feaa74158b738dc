#include "host.h"

#include "llvm-c/Target.h"
#include "llvm/InitializePasses.h"
#include "llvm/Support/InitLLVM.h"

int main(int Count, char **Arguments) {
  InitLLVM Started(Count, Arguments);
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  initializeCodeGen(*PassRegistry::getPassRegistry());

  Words Command(Arguments, Arguments + Count);
  StringRef Name = sys::path::filename(Command[0]);
  if (Name == "opt")
    return runOpt(Command);
  if (Name == "llc")
    return runLlc(Command);
  return Name.contains("lld") ? runLld(Command) : runClang(Command);
}
