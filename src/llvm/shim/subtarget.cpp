// The features of processors.

#include "shim.h"
#include "variants.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

// The member became a function during LLVM 23's development.
template <typename Feature> static auto nameOf(const Feature &F) -> decltype(F.Key) {
  return F.Key;
}
template <typename Feature> static auto nameOf(const Feature &F) -> decltype(F.key()) {
  return F.key();
}

std::string featureNames(const MCSubtargetInfo &Subtarget) {
  std::string Names;
  for (const SubtargetFeatureKV &Feature : Subtarget.getAllProcessorFeatures())
    if (Subtarget.hasFeature(Feature.Value))
      Names.append(nameOf(Feature)).append(" ");
  return Names;
}

extern "C" {

void amdgpu_rs_subtarget_features(const Host *H, LLVMValueRef F, Sink Out) {
  if (H->Machine)
    Out.append(featureNames(*H->Machine->getSubtargetImpl(*unwrap<Function>(F))));
}

void amdgpu_rs_processor_features(TargetMachine *Machine, Text Cpu, Text Flags, Sink Out) {
  if (!Machine)
    return;
  // LLVM would print a warning for each name that it does not know.
  MCSubtargetInfo Info(pointee(Machine->getMCSubtargetInfo()));
  StringRef Known = Info.isCPUStringValid(Cpu.str()) ? Cpu.str() : StringRef();
  Info.setDefaultFeatures(Known, Known, "");
  auto Features = Info.getAllProcessorFeatures();
  for (StringRef Flag : split(Flags.str(), ','))
    if (any_of(Features, [&](auto &Feature) { return Flag.substr(1) == nameOf(Feature); }))
      Info.ApplyFeatureFlag(Flag);
  Out.append(featureNames(Info));
}
}
