// Runs before the host is known to be the right LLVM, so it links to nothing of LLVM's.

#include "shim.h"

#if __has_include("llvm/Support/VCSRevision.h")
#include "llvm/Support/VCSRevision.h"
#endif

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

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

template <typename Function> Function *find(const char *Symbol) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, Symbol));
}

const void *objectAt(const void *Address) {
  Dl_info Object;
  return dladdr(Address, &Object) ? Object.dli_fbase : nullptr;
}

} // namespace

extern "C" uint32_t amdgpu_rs_plugin_api_version();
extern "C" size_t amdgpu_rs_plugin_info_size();

// The twin of `llvm::PassPluginLibraryInfo`, which has its last member only from version 2 on.
// Since it cannot be copied, it is made where the caller wants it.
struct PluginInfo {
  uint32_t ApiVersion;
  const char *Name, *Version;
  void *Register, *BeforeCodegen;

  PluginInfo(uint32_t ApiVersion, const char *Name, const char *Version, void *Register,
             void *Callback)
      : ApiVersion(ApiVersion), Name(Name), Version(Version), Register(Register) {
    if (ApiVersion >= 2)
      BeforeCodegen = Callback;
    // Later versions add callbacks, each of which may be null.
    if (size_t Size = amdgpu_rs_plugin_info_size();
        ApiVersion == amdgpu_rs_plugin_api_version() && Size > sizeof *this)
      memset(static_cast<void *>(this + 1), 0, Size - sizeof *this);
  }
  PluginInfo(const PluginInfo &) = delete;
  ~PluginInfo() {}
};

PluginInfo makePluginInfo(uint32_t, const char *, const char *, void *,
                          void *) asm("amdgpu_rs_plugin_info");
PluginInfo makePluginInfo(uint32_t ApiVersion, const char *Name, const char *Version,
                          void *Register, void *BeforeCodegen) {
  return {ApiVersion, Name, Version, Register, BeforeCodegen};
}

extern "C" {

unsigned amdgpu_rs_llvm_major() { return LLVM_VERSION_MAJOR; }

Text amdgpu_rs_built_version() { return toText(LLVM_VERSION_STRING); }

void amdgpu_rs_built_revision([[maybe_unused]] Sink Out) {
#ifdef LLVM_REVISION
  Out.append(LLVM_REVISION);
#endif
}

void amdgpu_rs_built_repository([[maybe_unused]] Sink Out) {
#ifdef LLVM_REPOSITORY
  Out.append(LLVM_REPOSITORY);
#endif
}

void amdgpu_rs_host_version(Sink Out) {
  if (auto *Get = find<void(unsigned *, unsigned *, unsigned *)>("LLVMGetVersion")) {
    unsigned Major, Minor, Patch;
    Get(&Major, &Minor, &Patch);
    char Numbers[40];
    Out.append(
        {Numbers, size_t(snprintf(Numbers, sizeof Numbers, "%u.%u.%u", Major, Minor, Patch))});
    // Only this text has the suffix, such as "git".
    if (auto *Text = find<const char *()>("_ZN4llvm16LTOCodeGenerator16getVersionStringEv"))
      if (const char *Start = strstr(Text(), Numbers))
        Out.append(Start + strlen(Numbers));
    return;
  }
  // Before LLVM 16 only the library's file name tells.
  Dl_info Library;
  if (void *Symbol = dlsym(RTLD_DEFAULT, "LLVMContextCreate"); Symbol && dladdr(Symbol, &Library))
    if (const char *Name = strstr(Library.dli_fname, "libLLVM"))
      Out.append(Name);
}

void amdgpu_rs_host_banner(Sink Out) {
  for (auto *Banner : {clang::getClangFullVersion, lld::getLLDVersion})
    if (Banner)
      return Out.append(Banner());
}

bool amdgpu_rs_host_has_amd_extensions() {
  return dlsym(RTLD_DEFAULT, "_ZN4llvm13DIExprBuilderC1ERNS_11LLVMContextE");
}

// The innermost return address outside the plugin, or null.
const void *amdgpu_rs_caller() {
  const void *Caller = nullptr;
  auto Visit = [](_Unwind_Context *Frame, void *Found) {
    auto *Address = reinterpret_cast<const void *>(_Unwind_GetIP(Frame));
    if (objectAt(Address) == &__ehdr_start)
      return _URC_NO_REASON;
    *static_cast<const void **>(Found) = Address;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(Visit, &Caller);
  return Caller;
}

// Whether the plugin finds the same LLVM as the code at this address does.
bool amdgpu_rs_shares_llvm_with(const void *Address) {
  const char *Symbol = "_ZN4llvm11LLVMContextC1Ev";
  void *Ours = dlsym(RTLD_DEFAULT, Symbol);
  Dl_info Object;
  if (!Ours || !dladdr(Address, &Object))
    return false;
  if (objectAt(Ours) == Object.dli_fbase)
    return true;
  void *Handle = dlopen(Object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  // The program itself cannot be opened by name, and looks where the plugin does.
  if (!Handle)
    return true;
  bool IsSame = dlsym(Handle, Symbol) == Ours;
  dlclose(Handle);
  return IsSame;
}

// One line for each reference that build.rs weakened and the loader left null.
void amdgpu_rs_unresolved_symbols(Sink Out) {
  const auto *Symbols = dynamicTable<ElfW(Sym)>(DT_SYMTAB);
  const char *Names = dynamicTable<char>(DT_STRTAB);
  for (auto [Table, Size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    const auto *Relocations = dynamicTable<ElfW(Rela)>(Table);
    for (size_t I = 0, End = dynamicValue(Size) / sizeof *Relocations; I < End; ++I) {
      const auto &Symbol = Symbols[ELF64_R_SYM(Relocations[I].r_info)];
      const char *Name = Names + Symbol.st_name;
      // Callers test the initializer of a thread-local variable (_ZTH) for null.
      if (!*Name || Symbol.st_shndx != SHN_UNDEF || !strstr(Name, "llvm") ||
          !strncmp(Name, "_ZTH", 4) || dlsym(RTLD_DEFAULT, Name))
        continue;
      char *Readable = abi::__cxa_demangle(Name, nullptr, nullptr, nullptr);
      Out.append(Readable ? Readable : Name);
      Out.append("\n");
      free(Readable);
    }
  }
}
}
