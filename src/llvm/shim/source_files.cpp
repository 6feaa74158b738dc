// The files that debug info has an MD5 of.

#include "expose.h"
#include "shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {
EXPOSE(DIFile, Checksum);
}

// The twin of `SourceFile` in source_files.rs.
struct SourceFile {
  const DIFile *Node;
  Text Folder, Name, Checksum;
};

extern "C" void amdgpu_rs_source_files(Module *M, void *State, void (*Hear)(void *, SourceFile)) {
  if (!M->getNamedMetadata("llvm.dbg.cu"))
    return;
  SetVector<const MDNode *> Nodes;
  auto Add = [&](const Metadata *One) {
    if (auto *Node = dyn_cast_or_null<MDNode>(One))
      Nodes.insert(Node);
  };
  for_each(M->getNamedMetadata("llvm.dbg.cu")->operands(), Add);
  for (GlobalObject &Object : M->global_objects())
    Add(Object.getMetadata(LLVMContext::MD_dbg));
  for (Function &F : *M)
    for (Instruction &I : instructions(F)) {
      if (const DILocation *Place = I.getDebugLoc())
        Add(Place->getScope());
      for (const DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
        Add(Record.getRawVariable());
    }
  for (size_t Done = 0; Done < Nodes.size(); ++Done) {
    auto *File = dyn_cast<DIFile>(Nodes[Done]);
    if (File && File->getChecksum() && File->getChecksum()->Kind == DIFile::CSK_MD5)
      Hear(State, {File, toText(File->getDirectory()), toText(File->getFilename()),
                   toText(File->getChecksum()->Value)});
    for_each(Nodes[Done]->operands(), Add);
  }
}

// A file has its checksum twice: as an operand, and as a member.
extern "C" void amdgpu_rs_set_checksum(DIFile *File, Text Digits) {
  MDString *Old = File->getRawChecksum()->Value;
  MDString *New = MDString::get(File->getContext(), Digits.str());
  for (unsigned Index = File->getNumOperands(); Index--;)
    if (File->getOperand(Index) == Old) {
      File->replaceOperandWith(Index, New);
      break;
    }
  member(Checksum{}, *File)->Value = New;
}
