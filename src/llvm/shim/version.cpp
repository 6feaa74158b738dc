// Runs before the host is known to be the right LLVM, so it links to nothing of LLVM's.

#include "shim.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

// A statically linked clang or lld lacks LLVMGetVersion, but has its own banner.
namespace clang {
[[gnu::weak]] std::string getClangFullVersion();
}
namespace lld {
[[gnu::weak]] std::string getLLDVersion();
}

// The plugin's own load address.
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start;

namespace {

ElfW(Xword) dynamicValue(ElfW(Sxword) Tag) {
  for (const ElfW(Dyn) *Entry = _DYNAMIC; Entry->d_tag != DT_NULL; ++Entry)
    if (Entry->d_tag == Tag)
      return Entry->d_un.d_val;
  return 0;
}

// glibc turns these offsets into addresses when it loads a library; musl does not.
template <typename T> const T *dynamicTable(ElfW(Sxword) Tag) {
  auto Base = reinterpret_cast<uintptr_t>(&__ehdr_start);
  uintptr_t Value = dynamicValue(Tag);
  return reinterpret_cast<const T *>(Value < Base ? Base + Value : Value);
}

} // namespace

extern "C" {

unsigned amdgpu_rs_llvm_major() { return LLVM_VERSION_MAJOR; }

void amdgpu_rs_host_version(Sink Out) {
  using GetVersion = void(unsigned *, unsigned *, unsigned *);
  if (auto *Get = reinterpret_cast<GetVersion *>(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
    unsigned Major, Minor, Patch;
    Get(&Major, &Minor, &Patch);
    char Version[40];
    snprintf(Version, sizeof Version, "%u.%u.%u", Major, Minor, Patch);
    return Out.append(Version);
  }
  for (auto *Banner : {clang::getClangFullVersion, lld::getLLDVersion})
    if (Banner)
      return Out.append(Banner());
  // Before LLVM 16 only the library's file name tells.
  Dl_info Library;
  if (void *Symbol = dlsym(RTLD_DEFAULT, "LLVMContextCreate"); Symbol && dladdr(Symbol, &Library))
    if (const char *Name = strstr(Library.dli_fname, "libLLVM"))
      Out.append(Name);
}

// One line for each reference that build.rs weakened and the loader left null.
void amdgpu_rs_unresolved_symbols(Sink Out) {
  for (auto [Table, Size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    const auto *Relocations = dynamicTable<ElfW(Rela)>(Table);
    for (size_t I = 0; I < dynamicValue(Size) / sizeof *Relocations; ++I) {
      const auto &Symbol = dynamicTable<ElfW(Sym)>(DT_SYMTAB)[ELF64_R_SYM(Relocations[I].r_info)];
      const char *Name = dynamicTable<char>(DT_STRTAB) + Symbol.st_name;
      // Callers test the initializer of a thread-local variable (_ZTH) for null.
      if (Symbol.st_shndx != SHN_UNDEF || !strstr(Name, "llvm") || !strncmp(Name, "_ZTH", 4) ||
          dlsym(RTLD_DEFAULT, Name))
        continue;
      char *Readable = abi::__cxa_demangle(Name, nullptr, nullptr, nullptr);
      Out.append(Readable ? Readable : Name);
      Out.append("\n");
      free(Readable);
    }
  }
}
}
