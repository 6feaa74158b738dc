; A module's assembly is a list of fragments, each for features of its own. Parts and units keep them.
; RUN: %{in_scratch}
; RUN: %opt -mcpu=gfx90a -passes='amdgpu-lower-module-lds,amdgpu-resource-usage,amdgpu-split-module<parts=2;out=part>' \
; RUN:   -disable-output %s
; RUN: llvm-link part0 part1 -S | FileCheck %s
; CHECK: module asm(target_features: "+wavefrontsize64"
; CHECK-NEXT: first:
; CHECK: module asm(target_features: "+dot7-insts"
; CHECK-NEXT: second:

; RUN: env AMDGPU_RS_CACHE=cache clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O2 -c %s -o out.o \
; RUN:   -fpass-plugin=%plugin -Rpass=amdgpu-rs-cache 2>&1 | grep '0 hits'
; RUN: llvm-nm out.o | FileCheck %s --check-prefix=SYMBOLS
; SYMBOLS: first
; SYMBOLS: second

target triple = "amdgcn-amd-amdhsa"

module asm(target_features: "+wavefrontsize64", target_cpu: "gfx90a") "first: s_nop 1"
module asm(target_features: "+dot7-insts", target_cpu: "gfx90a") "second: s_nop 2"

define amdgpu_kernel void @one() {
  ret void
}

define amdgpu_kernel void @other(i32 %unused) {
  ret void
}
