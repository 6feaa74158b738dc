// The machine instructions that touch memory, and the IR that they came from.

#include "shim.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/BasicBlock.h"

using namespace llvm;

// The twins of `RawOperand` and `RawInstruction` in memory_instructions.rs.
struct MemoryOperand {
  LLVMValueRef Pointer;
  int64_t Offset;
  uint64_t Bytes, Align;
};

struct Access {
  Text Opcode, Assembly;
  LLVMBasicBlockRef Block;
  const MemoryOperand *Operands;
  size_t OperandCount;
  const DILocation *Place;
  uint32_t Line;
  bool Loads;
};

extern "C" void amdgpu_rs_memory_instructions(const MachineFunction *MF, void *State,
                                              void (*Hear)(void *, const Access *)) {
  const TargetInstrInfo &Instructions = *MF->getSubtarget().getInstrInfo();
  for (const MachineBasicBlock &Block : *MF)
    for (const MachineInstr &MI : Block.instrs()) {
      if (!MI.isInlineAsm() && !MI.mayLoadOrStore(MachineInstr::IgnoreBundle))
        continue;
      SmallVector<MemoryOperand, 2> Operands;
      for (const MachineMemOperand *Memory : MI.memoperands()) {
        LLT Type = Memory->getMemoryType();
        Operands.push_back({wrap(Memory->getValue()), Memory->getOffset(),
                            Type.isValid() ? Type.getSizeInBytes().getKnownMinValue() : 0,
                            Memory->getAlign().value()});
      }
      Access Found{toText(Instructions.getName(MI.getOpcode())),
                   toText(MI.isInlineAsm() ? MI.getOperand(0).getSymbolName() : ""),
                   wrap(Block.getBasicBlock()),
                   Operands.data(),
                   Operands.size(),
                   MI.getDebugLoc().get(),
                   MI.getDebugLoc() ? MI.getDebugLoc().getLine() : 0,
                   MI.mayLoad(MachineInstr::IgnoreBundle)};
      Hear(State, &Found);
    }
}
