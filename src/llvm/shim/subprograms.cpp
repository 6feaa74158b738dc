// The functions that debug info describes, inlined ones included.

#include "shim.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"

using namespace llvm;

extern "C" void amdgpu_rs_subprograms(Module *M, void *List,
                                      void (*Add)(void *, Text, Text, uint32_t)) {
  DebugInfoFinder Finder;
  Finder.processModule(*M);
  for (const DISubprogram *Found : Finder.subprograms())
    if (Found->isDefinition())
      Add(List, toText(Found->getLinkageName()), toText(Found->getFilename()), Found->getLine());
}

extern "C" Text amdgpu_rs_parameter_name(Function *F, uint32_t Number) {
  if (const DISubprogram *Described = F->getSubprogram())
    for (const MDNode *Node : Described->getRetainedNodes())
      if (const auto *Variable = dyn_cast<DILocalVariable>(Node))
        if (Variable->getArg() == Number)
          return toText(Variable->getName());
  return toText("");
}
