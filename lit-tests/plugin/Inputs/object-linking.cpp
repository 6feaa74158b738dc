// Gives this LLVM the flag with which LLVM 23 leaves LDS to the linker.

#include "llvm/Support/CommandLine.h"

static llvm::cl::opt<bool> Flag("amdgpu-enable-object-linking");
