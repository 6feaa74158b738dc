// A program that has LLVM only as a library, as one that uses hipRTC does. It needs no header of
// LLVM's, so it serves for any version.
//
//   embedding PLUGIN global|local LIBRARY ...
//
// The last library loads the plugin, twice: through its function `compile` if it has one.

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <string>

// An llvm::Expected<llvm::PassPlugin>, which starts with the plugin's path if all went well.
struct Loaded {
  const char *Path;
  char Rest[120];
};

static bool loadOnly(void *Library, const std::string &Plugin) {
  const char *Load =
      "_ZN4llvm10PassPlugin4LoadERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";
  auto *Call = reinterpret_cast<Loaded (*)(const std::string &)>(dlsym(Library, Load));
  return !strncmp(Call(Plugin).Path, Plugin.c_str(), Plugin.size());
}

// The plugin must write no more than the four members that version 1 of the API has room for.
static bool keepsToItsRoom(const char *Plugin) {
  struct Info {
    unsigned Version;
    void *Members[3];
    long Beyond;
  } Room = {0, {}, 7};
  void *Entry = dlsym(dlopen(Plugin, RTLD_LAZY), "llvmGetPassPluginInfo");
  reinterpret_cast<void (*)(Info *)>(Entry)(&Room);
  return (Room.Beyond == 7) == (Room.Version == 1);
}

int main(int Count, char **Words) {
  void *Library = nullptr;
  for (int I = 2; I < Count; I += 2)
    if (!(Library =
              dlopen(Words[I + 1], RTLD_LAZY | (*Words[I] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL))))
      return puts(dlerror()), 2;
  auto *Compile = reinterpret_cast<bool (*)(const char *)>(dlsym(Library, "compile"));
  for (int Round = 0; Round < 2; ++Round)
    if (Compile ? !Compile(Words[1]) : !loadOnly(Library, Words[1]))
      return puts("the plugin did not load"), 2;
  if (!keepsToItsRoom(Words[1]))
    return puts("the plugin wrote beyond its description"), 2;
  puts("the program goes on");
}
