; Ours runs under the stock name, and stock's does not.
; RUN: opt -passes=amdgpu-lower-module-lds -debug-pass-manager -disable-output %s 2>&1 | FileCheck %s --check-prefix=STOCK
; RUN: %opt -passes=amdgpu-lower-module-lds -debug-pass-manager -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=OURS --implicit-check-not=AMDGPULowerModuleLDS
; STOCK: Running pass: AMDGPULowerModuleLDSPass
; OURS: Running pass: amdgpu-rs::LowerModuleLds on [module]

; In a link's pipeline ours comes first, and once, even if the plugin is named twice.
; RUN: cp %plugin %t.so
; RUN: %opt -load-pass-plugin %t.so -passes='lto<O2>' -debug-pass-manager -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=LINK --implicit-check-not=amdgpu-rs:: --implicit-check-not=AMDGPULowerModuleLDS
; LINK: Running pass: amdgpu-rs::LowerModuleLds
; LINK: Running pass: AMDGPULowerModuleLDSPass

; RUN: %opt -passes=amdgpu-expand-constexprs,amdgpu-lower-module-lds -time-passes -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=TIME
; TIME-DAG: amdgpu-rs::ExpandConstExprs
; TIME-DAG: amdgpu-rs::LowerModuleLds

; RUN: %opt -passes=amdgpu-expand-constexprs,amdgpu-lower-module-lds -print-after=amdgpu-lower-module-lds \
; RUN:   -disable-output %s 2>&1 | FileCheck %s --check-prefixes=DUMP,LOWERED --implicit-check-not='IR Dump'
; DUMP: IR Dump After amdgpu-rs::LowerModuleLds

; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=table>' -print-pipeline-passes -disable-output %s \
; RUN:   | FileCheck %s --check-prefix=PRINTED
; PRINTED: amdgpu-lower-module-lds<strategy=table>

; The passes are required, so bisecting does not skip them.
; RUN: %opt -passes=amdgpu-lower-module-lds -opt-bisect-limit=0 -S %s | FileCheck %s --check-prefix=LOWERED
; LOWERED: "amdgpu-lds-size"="4

; Bitcode from opt's ordinary pipelines may be linked later.
; RUN: %opt -passes='default<O0>' -S %s | FileCheck %s --check-prefix=KEPT --implicit-check-not=absolute_symbol
; RUN: %opt -passes='default<O2>' -S %s | FileCheck %s --check-prefix=KEPT --implicit-check-not=absolute_symbol
; RUN: %opt -passes='lto-pre-link<O2>' -S %s | FileCheck %s --check-prefix=KEPT --implicit-check-not=absolute_symbol
; RUN: %opt -passes='thinlto<O2>' -S %s | FileCheck %s --check-prefix=KEPT --implicit-check-not=absolute_symbol
; KEPT: store volatile i32 1, ptr addrspace(3) @v

; opt checks that it can parse the pipeline that it prints.
; RUN: %if llvm-22+ %{ %opt -passes='thinlto<O2>,default<O2>,lto<O2>' -print-pipeline-passes -disable-output %s %}

target triple = "amdgcn-amd-amdhsa"

@v = internal addrspace(3) global i32 poison

define amdgpu_kernel void @k() {
  store volatile i32 1, ptr addrspace(3) @v
  ret void
}
