; The module leaves as it came, and one code generation serves until it changes.
; RUN: %usage -passes=verify -S %s > %t.plain
; RUN: env AMDGPU_RS_LOG=debug %usage -passes='amdgpu-resource-usage<json=%t.json;html=%t.html>,print<amdgpu-resource-usage>' -S %s 2> %t.log | diff - %t.plain
; RUN: grep 'generating code' %t.log | count 1

; RUN: %usage -passes='amdgpu-resource-usage,function(sroa),amdgpu-resource-usage<json=%t.json>' -codegen-opt-level=0 -disable-output %s
; RUN: %assert %t.json %s PROMOTED
; PROMOTED: k.declared.stack_bytes == 0

; opt compiles as llc does by default, or at the level that it is given.
; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s PROMOTED
; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -codegen-opt-level=0 -disable-output %s
; RUN: %assert %t.json %s UNOPTIMIZED
; UNOPTIMIZED: k.declared.stack_bytes > 0

; Like llc, it needs -mcpu to count registers as the functions' own processor does.
; RUN: %opt -mtriple=amdgcn-amd-amdhsa -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=NO-CPU
; RUN: %assert %t.json %s OWN-CPU
; NO-CPU: warning: amdgpu-resource-usage: these are the figures of llc without -mcpu, {{.*}} pass -mcpu=gfx90a
; OWN-CPU: k.processor == "gfx90a" and k.occupancy.max_waves == 8 and k.needed == k.declared

; RUN: not %usage -passes='amdgpu-resource-usage<max-vgpr=1>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=KEY
; KEY: error: amdgpu-resource-usage: unknown parameter 'max-vgpr'; the valid ones are: json=, html=, baseline=, max-lds=,
; RUN: not %usage -passes='amdgpu-resource-usage<max-lds=-1>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=VALUE
; VALUE: error: amdgpu-resource-usage: '-1' is not a valid value for 'max-lds'; expected a number of bytes
; RUN: not %usage -passes='amdgpu-resource-usage<json=%t.x;html=%t.x>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=TWICE
; TWICE: error: amdgpu-resource-usage: html= names the same file as json= or baseline=
; RUN: not %usage -passes='amdgpu-resource-usage<json=%t.absent/r.json>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=FOLDER
; FOLDER: error: amdgpu-resource-usage: cannot write '{{.*}}r.json'
; RUN: not %opt -mtriple=amdgcn-amd-amdpal -passes=amdgpu-resource-usage -disable-output %s 2>&1 | FileCheck %s --check-prefix=OS
; OS: error: amdgpu-resource-usage: only HSA code objects declare their resources, and the target is 'amdgcn-amd-amdpal'

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %in) "target-cpu"="gfx90a" {
  %local = alloca i32, addrspace(5)
  store i32 %in, ptr addrspace(5) %local
  %value = load i32, ptr addrspace(5) %local
  store i32 %value, ptr addrspace(1) %out
  ret void
}
