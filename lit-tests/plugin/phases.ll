; Each phase is timed in the log and in LLVM's trace.
; RUN: env AMDGPU_RS_LOG=amdgpu_rs::time %opt -passes=amdgpu-lower-module-lds -time-trace -time-trace-granularity=0 \
; RUN:   -time-trace-file=%t.json -disable-output %s 2>&1 | FileCheck %s
; RUN: FileCheck %s --check-prefix=TRACE --input-file=%t.json
; CHECK: lowering: read: {{[0-9.]+}} ms
; CHECK: lowering: plan: {{[0-9.]+}} ms
; CHECK: lowering: apply: {{[0-9.]+}} ms
; TRACE: "name":"amdgpu-rs: lowering: plan"
target triple = "amdgcn-amd-amdhsa"

@v = internal addrspace(3) global i32 poison

define amdgpu_kernel void @k() {
  store i32 1, ptr addrspace(3) @v
  ret void
}
