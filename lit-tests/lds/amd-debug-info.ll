; AMD's clang locates variables by DIOp expressions, which only its back end can rewrite. They read as one
; operation of LLVM's own, for which another such operation stands here.
; RUN: %lower -mcpu=gfx90a -S %s 2>&1 | FileCheck %s --implicit-check-not=absolute_symbol
; CHECK: warning: {{.*}} LDS is left for the back end to lower, because only the back end can keep the debug location of @first
; CHECK: @first = {{.*}} !dbg
; CHECK: @second = {{.*}} !dbg

; A split and a cached build leave each variable its location too.
; RUN: %opt -mcpu=gfx90a -passes='amdgpu-split-module<parts=2;out=%t.>' -disable-output %s
; RUN: llvm-dis %t.0 -o %t.0.ll && llvm-dis %t.1 -o %t.1.ll
; RUN: cat %t.0.ll %t.1.ll | FileCheck %s --check-prefix=SPLIT --implicit-check-not=absolute_symbol
; SPLIT: @first = {{.*}} !dbg
; RUN: rm -rf %t.cache
; RUN: env AMDGPU_RS_CACHE=%t.cache clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O1 -c %s -o %t.o \
; RUN:   -fpass-plugin=%plugin -Rpass=amdgpu-rs-cache -Rpass-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s --check-prefix=CACHED
; RUN: llvm-readelf --notes %t.o | FileCheck %s --check-prefix=SIZES
; CACHED-DAG: only the back end can keep the debug location of @first
; CACHED-DAG: 0 hits
; SIZES-DAG: .group_segment_fixed_size: 384
; SIZES-DAG: .group_segment_fixed_size: 0

target triple = "amdgcn-amd-amdhsa"

@first = internal addrspace(3) global [64 x i32] poison, align 16, !dbg !0
@second = internal addrspace(3) global [32 x i32] poison, align 16, !dbg !2

define amdgpu_kernel void @k(i32 %i) !dbg !7 {
  %p = getelementptr i32, ptr addrspace(3) @first, i32 %i
  store volatile i32 1, ptr addrspace(3) %p, !dbg !DILocation(line: 4, scope: !7)
  %q = getelementptr i32, ptr addrspace(3) @second, i32 %i
  store volatile i32 2, ptr addrspace(3) %q
  ret void
}

define amdgpu_kernel void @other() {
  ret void
}

!llvm.dbg.cu = !{!4}
!llvm.module.flags = !{!8, !9}
!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression(DW_OP_LLVM_tag_offset, 0))
!1 = distinct !DIGlobalVariable(name: "first", scope: !4, file: !5, line: 1, type: !6, isLocal: true, isDefinition: true)
!2 = !DIGlobalVariableExpression(var: !3, expr: !DIExpression(DW_OP_LLVM_tag_offset, 0))
!3 = distinct !DIGlobalVariable(name: "second", scope: !4, file: !5, line: 2, type: !6, isLocal: true, isDefinition: true)
!4 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !5, emissionKind: FullDebug, globals: !{!0, !2})
!5 = !DIFile(filename: "k.hip", directory: "/")
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = distinct !DISubprogram(name: "k", file: !5, line: 3, type: !DISubroutineType(types: !{null}), unit: !4, spFlags: DISPFlagDefinition)
!8 = !{i32 2, !"Debug Info Version", i32 3}
!9 = !{i32 7, !"Dwarf Version", i32 5}
