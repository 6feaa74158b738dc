// Which virtual vector registers each machine instruction reads and writes.

#include "shim.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

using namespace llvm;

// The twin of `Operand` in the core's pressure.rs.
struct VectorOperand {
  uint64_t Halves;
  uint32_t Register;
  bool IsWrite;
};

// The twin of `Listener` in vector_code.rs.
struct CodeListener {
  void *State;
  void (*Instruction)(void *, const VectorOperand *, size_t, const DILocation *, bool, bool);
  void (*BlockEnd)(void *, const size_t *, size_t);
};

extern "C" void amdgpu_rs_vector_code(const MachineFunction *MF, const CodeListener *Tell) {
  const MachineRegisterInfo &Virtual = MF->getRegInfo();
  const TargetRegisterInfo &Registers = *Virtual.getTargetRegisterInfo();
  DenseMap<const MachineBasicBlock *, size_t> Positions;
  for (const MachineBasicBlock &Block : *MF)
    Positions.insert({&Block, Positions.size()});
  for (const MachineBasicBlock &Block : *MF) {
    for (const MachineInstr &MI : Block.instrs()) {
      if (MI.isDebugInstr() || MI.isBundle())
        continue;
      SmallVector<VectorOperand, 8> Operands;
      for (const MachineOperand &One : MI.operands()) {
        if (!One.isReg() || !One.getReg().isVirtual() || (One.isUse() && One.isUndef()))
          continue;
        const auto *Class = Virtual.getRegClassOrNull(One.getReg());
        // The classes' names start like VGPR, VReg, AGPR, AReg and AV.
        if (!Class || !StringRef("VA").contains(*Registers.getRegClassName(Class)))
          continue;
        // A write that is marked undef also ends the life of the other parts.
        LaneBitmask Halves = One.getSubReg() && !One.isUndef()
                                 ? Registers.getSubRegIndexLaneMask(One.getSubReg())
                                 : Class->getLaneMask();
        Operands.push_back({Halves.getAsInteger(), One.getReg().id(), One.isDef()});
      }
      const DebugLoc &At = MI.getDebugLoc();
      if (!Operands.empty())
        Tell->Instruction(Tell->State, Operands.data(), Operands.size(), At.get(),
                          At && At.getLine(), MI.isCopy());
    }
    SmallVector<size_t, 2> Successors;
    for (const MachineBasicBlock *Next : Block.successors())
      Successors.push_back(Positions.lookup(Next));
    Tell->BlockEnd(Tell->State, Successors.data(), Successors.size());
  }
}
