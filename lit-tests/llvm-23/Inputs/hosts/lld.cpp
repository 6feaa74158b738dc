// Stands for ld.lld, linking a shared object. It compiles the bitcode files among its inputs with
// LLVM's LTO library, and has the real lld, which has no AMDGPU target, link the objects.

#include "host.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/LTO/LTO.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <list>

namespace {

struct Link {
  lto::Config Config;
  unsigned Partitions = 1;
  std::optional<unsigned> CodeGenLevel;
  bool HasObjects = false;
  Words LlvmFlags{"ld.lld"}, Bitcode, Rest{"ld.lld"};

  explicit Link(const Words &Command) {
    for (size_t I = 1; I < Command.size(); ++I) {
      StringRef Word = Command[I];
      file_magic Kind = file_magic::unknown;
      if (Word == "-o" || Word == "-flavor")
        append_range(Rest, ArrayRef(Command).slice(I++, 2));
      else if (Word == "-mllvm")
        LlvmFlags.push_back(Command.at(++I));
      else if (Word.starts_with("-") && takeFlag(Word.ltrim('-')))
        continue;
      else if (!identify_magic(Word, Kind) && Kind == file_magic::bitcode)
        Bitcode.push_back(Word.str());
      else
        Rest.push_back(Word.str());
      HasObjects |= Kind == file_magic::elf_relocatable;
    }
  }

  bool takeFlag(StringRef Flag) {
    if (Flag.consume_front("load-pass-plugin="))
      Config.PassPluginFilenames.push_back(Flag.str());
    else if (Flag.consume_front("plugin-opt=mcpu="))
      Config.CPU = Flag;
    else if (Flag.consume_front("plugin-opt=O") || Flag.consume_front("lto-O"))
      Config.OptLevel = stoi(Flag.str());
    else if (Flag.consume_front("lto-CGO"))
      CodeGenLevel = stoi(Flag.str());
    else if (Flag.consume_front("lto-partitions="))
      Partitions = stoi(Flag.str());
    else if (Flag.starts_with("plugin-opt=-") || Flag.starts_with("mllvm="))
      LlvmFlags.push_back(Flag.split('=').second.str());
    else
      return false;
    return true;
  }
};

bool yields(const lto::InputFile::Symbol &Symbol) { return Symbol.isWeak() || Symbol.isCommon(); }

// The first strong definition of a name wins, or else the first weak one.
void addInputs(lto::LTO &Lto, const Link &L) {
  std::vector<std::unique_ptr<lto::InputFile>> Files;
  StringMap<const lto::InputFile::Symbol *> Winners;
  for (const std::string &Path : L.Bitcode) {
    MemoryBuffer *Bytes = Check(errorOrToExpected(MemoryBuffer::getFile(Path))).release();
    for (auto &Symbol : Files.emplace_back(Check(lto::InputFile::create(*Bytes)))->symbols())
      if (auto *&Winner = Winners[Symbol.getName()];
          !Symbol.isUndefined() && (!Winner || (yields(*Winner) && !yields(Symbol))))
        Winner = &Symbol;
  }
  std::vector<std::vector<lto::SymbolResolution>> Resolutions(Files.size());
  for (auto [File, List] : zip(Files, Resolutions))
    for (auto &Symbol : File->symbols()) {
      auto *Winner = Winners[Symbol.getName()];
      auto Visibility = (Winner ? *Winner : Symbol).getVisibility();
      lto::SymbolResolution &R = List.emplace_back();
      R.Prevailing = Winner == &Symbol;
      R.ExportDynamic =
          Visibility != GlobalValue::HiddenVisibility && !Symbol.canBeOmittedFromSymbolTable();
      R.VisibleToRegularObj = L.HasObjects || (R.Prevailing && R.ExportDynamic);
      R.FinalDefinitionInLinkageUnit = Winner && Visibility != GlobalValue::DefaultVisibility;
    }
  for (auto [File, List] : zip(Files, Resolutions))
    Check(Lto.add(std::move(File), List));
}

// Nothing if there were errors.
std::optional<std::vector<SmallString<0>>> compileBitcode(Link &L) {
  static codegen::RegisterCodeGenFlags CodeGenFlags;
  parseFlags(L.LlvmFlags);
  lto::Config &C = L.Config;
  C.Options = codegen::InitTargetOptionsFromCodeGenFlags(Triple());
  C.Options.EmitAddrsig = C.Options.FunctionSections = C.Options.DataSections = true;
  C.MAttrs = codegen::getMAttrs();
  C.CGOptLevel = CodeGenOptLevel(L.CodeGenLevel.value_or(std::max(C.OptLevel, 2u)));
  C.PTO.LoopVectorization = C.PTO.SLPVectorization = C.OptLevel > 1;
  bool HasFailed = false;
  C.DiagHandler = [&](const DiagnosticInfo &Info) {
    HasFailed |= Info.getSeverity() == DS_Error;
    if (Info.getSeverity() > DS_Warning)
      (outs() << messageOf(Info) << "\n").flush();
    else
      errs() << "ld.lld: " << LLVMContext::getDiagnosticMessagePrefix(Info.getSeverity()) << ": "
             << messageOf(Info) << "\n";
  };

  lto::LTO Lto(std::move(C), {}, L.Partitions);
  addInputs(Lto, L);
  std::vector<SmallString<0>> Objects(Lto.getMaxTasks());
  Check(Lto.run([&](unsigned Task, const Twine &) {
    return std::make_unique<CachedFileStream>(std::make_unique<raw_svector_ostream>(Objects[Task]));
  }));
  return HasFailed ? std::nullopt : std::optional(Objects);
}

} // namespace

int runLld(const Words &Command) {
  Link L(Command);
  if (L.Bitcode.empty())
    become(installed("libexec/lld"), L.Rest);
  auto Objects = compileBitcode(L);
  if (!Objects)
    return 1;
  std::list<FileRemover> Removers;
  for (const SmallString<0> &Object : *Objects) {
    if (Object.empty())
      continue;
    SmallString<0> Path;
    int Descriptor;
    Check(errorCodeToError(sys::fs::createTemporaryFile("lto", "o", Descriptor, Path)));
    raw_fd_ostream(Descriptor, /*shouldClose=*/true) << Object;
    Removers.emplace_back(Path);
    L.Rest.emplace_back(Path);
  }
  return sys::ExecuteAndWait(installed("libexec/lld"), to_vector_of<StringRef>(L.Rest));
}
