// Lets a forked process say why it crashed, in place of the host's own handlers.

#include "shim.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstring>
#include <unistd.h>

using namespace llvm;

static int CrashReport;

// Writes the reason, a NUL, and the passes that were running.
[[noreturn]] static void reportAndExit(const char *Reason) {
  // After a crash the heap may be broken, and printing may never end.
  alarm(10);
  raw_fd_ostream OS(CrashReport, /*shouldClose=*/false, /*unbuffered=*/true);
  OS << Reason << '\0';
  auto *Entry = static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState());
  for (; Entry; Entry = Entry->getNextEntry())
    Entry->print(OS);
  _exit(1);
}

extern "C" void amdgpu_rs_report_crashes_to(int File) {
  CrashReport = File;
  // The host's handlers would delete its output files, or carry on as if they were the host.
  for (int Signal = 1; Signal < NSIG; ++Signal)
    if (signal(Signal, SIG_DFL) == SIG_IGN)
      signal(Signal, SIG_IGN);
  signal(SIGALRM, SIG_DFL);
  struct sigaction Action = {};
  Action.sa_handler = [](int Signal) { reportAndExit(strsignal(Signal)); };
  Action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (int Signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    sigaction(Signal, &Action, nullptr);
  remove_fatal_error_handler();
  install_fatal_error_handler([](void *, const char *Reason, bool) { reportAndExit(Reason); });
  atexit([] { reportAndExit("the back end called exit"); });
}
