// Facts about the tool that loaded the plugin.

#include "shim.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

#include <dlfcn.h>

using namespace llvm;

template <typename T> static bool readFlag(Text Name, T *Value) {
  cl::Option *Flag = cl::getRegisteredOptions().lookup(Name.str());
  if (!Flag || !Flag->getNumOccurrences())
    return false;
  *Value = static_cast<cl::opt<T> *>(Flag)->getValue();
  return true;
}

extern "C" {

unsigned amdgpu_rs_llvm_major() { return LLVM_VERSION_MAJOR; }

// Runs before the version is known to match, so it links to nothing of LLVM's.
void amdgpu_rs_host_version(Sink Out) {
  using GetVersion = void(unsigned *, unsigned *, unsigned *);
  if (auto *Get = reinterpret_cast<GetVersion *>(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
    unsigned Major, Minor, Patch;
    Get(&Major, &Minor, &Patch);
    char Version[40];
    snprintf(Version, sizeof Version, "%u.%u.%u", Major, Minor, Patch);
    return Out.append(Version);
  }
  // Before LLVM 16 only the library's file name tells.
  Dl_info Library;
  if (void *Symbol = dlsym(RTLD_DEFAULT, "LLVMContextCreate"); Symbol && dladdr(Symbol, &Library))
    if (const char *Name = strstr(Library.dli_fname, "libLLVM"))
      Out.append(Name);
}

Text amdgpu_rs_target_cpu(TargetMachine *Machine) {
  return toText(Machine ? Machine->getTargetCPU() : "");
}

bool amdgpu_rs_bool_flag(Text Name, bool *Value) { return readFlag(Name, Value); }

bool amdgpu_rs_u32_flag(Text Name, unsigned *Value) { return readFlag(Name, Value); }
}
