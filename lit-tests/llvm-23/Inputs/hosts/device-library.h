// Debian 12's HIP headers call functions that clang 22's headers declare, and clang 23's do not.
#ifdef __CLANG_HIP_LIBDEVICE_DECLARES_H__
#undef __CLANG_HIP_LIBDEVICE_DECLARES_H__
#include "/usr/lib/llvm-22/lib/clang/22/include/__clang_hip_libdevice_declares.h"
#endif
