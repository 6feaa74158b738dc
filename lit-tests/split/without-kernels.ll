; What no kernel reaches is still defined once, and there are always as many files as were asked for.
; RUN: %linked %s %t. 5 | FileCheck %s --implicit-check-not=define
; RUN: %linked %s %t.stock 5 max-depth=8 | grep ^define | sort | FileCheck %s --check-prefix=STOCK --implicit-check-not=define
; RUN: %linked %s %t.one 1 | grep -c ^define | FileCheck %s --check-prefix=ONE
; RUN: echo 'target triple = "amdgcn-amd-amdhsa"' > %t.empty.ll
; RUN: %linked %t.empty.ll %t.empty 2 | grep -c PART | FileCheck %s --check-prefix=EMPTY

; CHECK-LABEL: PART 0
; CHECK: @lonely = protected addrspace(1) global
; CHECK: @first_entry = {{.*}} section "entries"
; CHECK: @second_entry = {{.*}} section "entries"
; CHECK: define void @even()
; CHECK: define void @odd()
; CHECK-LABEL: PART 1
; CHECK: define void @alone()
; CHECK-LABEL: PART 4

; STOCK: define void @alone()
; STOCK: define void @even()
; STOCK: define void @odd()
; ONE: 3
; EMPTY: 2

target triple = "amdgcn-amd-amdhsa"

@lonely = protected addrspace(1) global i32 7
@first_entry = protected addrspace(1) global ptr @even, section "entries"
@second_entry = protected addrspace(1) global ptr @alone, section "entries"

define void @even() {
  call void @odd()
  ret void
}

define void @odd() {
  call void @even()
  ret void
}

define void @alone() {
  ret void
}
