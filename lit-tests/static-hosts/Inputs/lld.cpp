// ld.lld, to be linked with LLVM's archives as classic ROCm's is.

#include "lld/Common/Driver.h"
#include "llvm/Support/raw_ostream.h"

LLD_HAS_DRIVER(elf)

int main(int Count, const char **Words) {
  return lld::lldMain({Words, Words + Count}, llvm::outs(), llvm::errs(),
                      {{lld::Gnu, &lld::elf::link}})
      .retCode;
}
