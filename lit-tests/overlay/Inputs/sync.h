#ifndef HOW
#define HOW always_inline
#endif

static __attribute__((device, HOW)) void header_barrier() { __builtin_amdgcn_s_barrier(); }
