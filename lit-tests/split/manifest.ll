; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: %opt -passes='amdgpu-split-module<parts=2;out=part;manifest=m.json>' -disable-output %s
; RUN: %python -m json.tool --compact m.json | FileCheck %s
; RUN: %python %S/Inputs/stored_manifest.py m.json
; RUN: %opt -passes='amdgpu-split-module<parts=2;out=part;manifest=m.json;max-depth=8>' -disable-output %s
; RUN: %python -m json.tool --compact m.json | FileCheck %s --check-prefix=STOCK

; CHECK: {"version":1,"grouping":"balanced","cost_unit":"instructions","module_cost":11,"parts":[
; CHECK-SAME: {"file":"part0","kernels":["a","b"],"cost":8,"duplicated_cost":0,"duplicates":[]},
; CHECK-SAME: {"file":"part1","kernels":["say \"c\""],"cost":4,"duplicated_cost":1,"duplicates":[{"name":"inline","cost":1,"original_part":0}]}],
; CHECK-SAME: "clusters":[{"part":0,"kernels":["a","b"],"cost":8,"heavy":true,"tied_by":[{"symbol":"hook","reason":"interposable"}]}]}

; STOCK: "grouping":"stock","cost_unit":"code-size"
; STOCK-SAME: {"file":"part0","kernels":[],"cost":0,
; STOCK-SAME: "clusters":[{"part":1,"kernels":["a","b","say \"c\""]
; STOCK-SAME: {"symbol":"inline","reason":"not-final"}

target triple = "amdgcn-amd-amdhsa"

define weak void @hook() {
  ret void
}

define linkonce_odr void @inline() {
  ret void
}

define amdgpu_kernel void @a() {
  call void @hook()
  call void @inline()
  ret void
}

define amdgpu_kernel void @b() {
  call void @hook()
  call void @hook()
  ret void
}

define amdgpu_kernel void @"say \22c\22"() {
  call void @inline()
  call void @inline()
  ret void
}
