; Before LLVM 23, a small library stands for the flag.
; RUN: g++ -std=c++17 -fno-rtti -w -shared -fPIC -I%{bindir}/../include %S/Inputs/object-linking.cpp -o %t.so
; DEFINE: %{linking} = -amdgpu-enable-object-linking -mcpu=gfx90a %s
; RUN: %opt %if !llvm-23+ %{ -load %t.so %} %{linking} -passes=amdgpu-lower-module-lds -S 2>&1 | FileCheck %s --implicit-check-not=absolute_symbol
; CHECK: warning: {{.*}}the linker places LDS
; CHECK: @tile = internal addrspace(3)

; RUN: not %opt %if !llvm-23+ %{ -load %t.so %} %{linking} -passes=amdgpu-resource-usage -disable-output 2>&1 | FileCheck %s --check-prefix=REPORT
; REPORT: error: {{.*}}only the linker knows what a kernel uses

target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global i32 poison

define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @tile
  ret void
}
