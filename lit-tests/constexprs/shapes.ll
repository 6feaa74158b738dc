; RUN: %opt -passes=amdgpu-expand-constexprs -S %s | FileCheck %s --check-prefixes=CHECK,LDS
; RUN: %opt -passes='amdgpu-expand-constexprs<all>' -S %s | FileCheck %s --check-prefixes=CHECK,ALL
; RUN: %opt -passes='amdgpu-expand-constexprs<function=vector>' -S %s | FileCheck %s --check-prefix=ONE
; RUN: not %opt -passes='amdgpu-expand-constexprs<function=absent>' -S %s 2>&1 | FileCheck %s --check-prefix=ABSENT
; ABSENT: error: amdgpu-expand-constexprs: function=: the module defines no function @absent
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [8 x i32] poison
@plain = addrspace(1) global [8 x i32] zeroinitializer

; Inner expressions come first and keep their flags; a block computes each once.
; CHECK-LABEL: @nested(
; CHECK-NEXT: [[CELL:%.*]] = getelementptr inbounds i32, ptr addrspace(3) @tile, i32 2, !dbg [[LINE:![0-9]+]]
; CHECK-NEXT: [[NUMBER:%.*]] = ptrtoint ptr addrspace(3) [[CELL]] to i32, !dbg [[LINE]]
; CHECK-NEXT: [[SUM:%.*]] = add nuw i32 [[NUMBER]], 5, !dbg [[LINE]]
; CHECK-NEXT: store i32 [[SUM]], ptr %out, align 4, !dbg [[LINE]]
; CHECK-NEXT: store i32 0, ptr addrspace(3) [[CELL]]
; ONE-LABEL: @nested(
; ONE-NEXT: store i32 add nuw
define void @nested(ptr %out) !dbg !3 {
  store i32 add nuw (i32 ptrtoint (ptr addrspace(3) getelementptr inbounds (i32, ptr addrspace(3) @tile, i32 2) to i32), i32 5), ptr %out, !dbg !4
  store i32 0, ptr addrspace(3) getelementptr inbounds (i32, ptr addrspace(3) @tile, i32 2)
  ret void
}

; CHECK-LABEL: @aggregate(
; CHECK-NEXT: [[INNER:%.*]] = insertvalue [1 x ptr addrspace(3)] poison, ptr addrspace(3) @tile, 0
; CHECK-NEXT: [[FIRST:%.*]] = insertvalue {{.*}} poison, i32 7, 0
; CHECK-NEXT: [[BOTH:%.*]] = insertvalue {{.*}} [[FIRST]], [1 x ptr addrspace(3)] [[INNER]], 1
; CHECK-NEXT: ret {{.*}} [[BOTH]]
define { i32, [1 x ptr addrspace(3)] } @aggregate() {
  ret { i32, [1 x ptr addrspace(3)] } { i32 7, [1 x ptr addrspace(3)] [ptr addrspace(3) @tile] }
}

; CHECK-LABEL: @vector(
; CHECK-NEXT: [[NUMBER:%.*]] = ptrtoint ptr addrspace(3) @tile to i32
; CHECK-NEXT: [[LOW:%.*]] = insertelement <2 x i32> poison, i32 1, i32 0
; CHECK-NEXT: insertelement <2 x i32> [[LOW]], i32 [[NUMBER]], i32 1
; ONE-LABEL: @vector(
; ONE-NEXT: ptrtoint
define <2 x i32> @vector() {
  ret <2 x i32> <i32 1, i32 ptrtoint (ptr addrspace(3) @tile to i32)>
}

; Both edges from the entry block must carry one value.
; CHECK-LABEL: @repeated_edge(
; CHECK-NEXT: entry:
; CHECK-NEXT: [[FLAT:%.*]] = addrspacecast ptr addrspace(3) @tile to ptr
; CHECK: phi ptr [ [[FLAT]], %entry ], [ [[FLAT]], %entry ]
define ptr @repeated_edge(i1 %c) {
entry:
  br i1 %c, label %join, label %join
join:
  %p = phi ptr [ addrspacecast (ptr addrspace(3) @tile to ptr), %entry ], [ addrspacecast (ptr addrspace(3) @tile to ptr), %entry ]
  ret ptr %p
}

; CHECK-LABEL: @not_lds(
; LDS-NEXT: store i32 0, ptr addrspacecast
; ALL-NEXT: [[FLAT:%.*]] = addrspacecast ptr addrspace(1) @plain to ptr
; ALL-NEXT: store i32 0, ptr [[FLAT]]
; CHECK-NEXT: call void asm sideeffect "", "i"(i64 ptrtoint
define void @not_lds() {
  store i32 0, ptr addrspacecast (ptr addrspace(1) @plain to ptr)
  call void asm sideeffect "", "i"(i64 ptrtoint (ptr addrspace(1) @plain to i64))
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "shapes.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "nested", file: !1, type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 9, scope: !3)
