; RUN: %usage -passes='print<amdgpu-resource-usage>' -disable-output %s 2>&1 | FileCheck %s --strict-whitespace --match-full-lines
;      CHECK:Resource usage of blur.hip (2 kernels, gfx90a)
; CHECK-NEXT:VGPRs  AGPRs  SGPRs   LDS  Stack  Spills  Code  Waves  Limiter   GPU     Kernel
; CHECK-NEXT:  104      0     39  2048    132       0  {{ *[0-9]+}}  <=4/8  VGPRs     gfx90a  blur<3> [blur.hip:20]
; CHECK-NEXT:    0      0      4     0      0       0     4  <=8/8  hardware  gfx90a  two\nlines
;      CHECK:{{[0-9]}}. blur<3> [blur.hip:20] (gfx90a)
; CHECK-NEXT:   Waves   <=4 of 8 waves, limited by VGPRs; free 8 VGPRs for 5 waves
; CHECK-NEXT:   VGPRs   blur<3> (32) -> gather [blur.hip:10] (104)
; CHECK-NEXT:   Stack   blur<3> (0 B) -> gather [blur.hip:10] (132 B)
; CHECK-NEXT:   Scratch 128 B: frame in gather: it is accessed as volatile; remove that
; CHECK-NEXT:   LDS     2048 B at 0: gather::tile [blur.hip:11], by blur<3> -> gather [blur.hip:10]
; CHECK-NEXT:   Races   not looked for, for want of the block, which a settings file can give
; CHECK-NOT:{{.}}

; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -pass-remarks-analysis=. -pass-remarks-output=%t.yaml -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=REMARK --implicit-check-not=remark
; REMARK: remark: blur.hip:20:0: blur<3>: 104 VGPRs, 0 AGPRs, 39 SGPRs, 2048 bytes of LDS, 132 bytes of stack (fixed), <=4 waves, limited by VGPRs; {{[0-9]+}} bytes of code
; REMARK: remark: blur.hip:20:0: blur<3>: Waves: <=4 of 8 waves, limited by VGPRs; free 8 VGPRs for 5 waves
; REMARK: remark: blur.hip:20:0: blur<3>: VGPRs: blur<3> (32) -> gather [blur.hip:10] (104)
; REMARK: remark: blur.hip:20:0: blur<3>: Stack:
; REMARK: remark: blur.hip:20:0: blur<3>: Scratch: 128 B: frame in gather
; REMARK: remark: blur.hip:20:0: blur<3>: LDS:
; REMARK: remark: blur.hip:20:0: blur<3>: Races: not looked for
; REMARK: remark: <unknown>:0:0: two\nlines: 0 VGPRs

; RUN: FileCheck %s --check-prefix=YAML --implicit-check-not=kernel-resource-usage < %t.yaml
; YAML: Pass: amdgpu-resource-usage
; YAML: Name: Usage
; YAML: - VGPRs: '104'

; RUN: %assert %t.json %s
; ASSERT: report.kernels[0].demangled == "void blur<3>(float*)" and vars(report.kernels[0].source) == {"file": "blur.hip", "line": 20}
; ASSERT: report.kernels[1].name == "two\nlines" and report.kernels[1].source is None
; ASSERT: vars(report.kernels[0].occupancy.next_step) == {"waves": 5, "free_vgprs": 8, "free_sgprs": 0, "free_lds_bytes": 0}

source_filename = "blur.hip"

@_ZZ6gatherPfE4tile = internal addrspace(3) global [512 x float] poison, align 16, !dbg !6

define internal void @_Z6gatherPf() noinline norecurse !dbg !4 {
  %frame = alloca [128 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  store volatile i8 0, ptr addrspace(3) @_ZZ6gatherPfE4tile
  call void asm sideeffect "", "~{v103}"()
  ret void
}
define amdgpu_kernel void @_Z4blurILi3EEvPf() !dbg !5 {
  call void @_Z6gatherPf(), !dbg !DILocation(line: 21, scope: !5)
  ret void
}
define amdgpu_kernel void @"two\0Alines"() {
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "blur.hip", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "gather", file: !1, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "blur", file: !1, line: 20, scopeLine: 20, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DIGlobalVariableExpression(var: !7, expr: !DIExpression())
!7 = distinct !DIGlobalVariable(name: "tile", scope: !4, file: !1, line: 11, type: !8, isLocal: true, isDefinition: true)
!8 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
