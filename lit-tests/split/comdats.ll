; A comdat stays whole, under stock's grouping too. Copies of its functions are no members.
; RUN: %linked %s %t. 3 | FileCheck %s --implicit-check-not=comdat
; RUN: %linked %s %t.stock 3 max-depth=8 | grep -c 'comdat any' | FileCheck %s --check-prefix=STOCK
; RUN: llvm-nm %t.stock0.split.co | FileCheck %s --check-prefix=SYMBOLS

; CHECK-LABEL: PART
; CHECK-DAG: $pair = comdat any
; CHECK-DAG: @guard = weak_odr hidden addrspace(1) global i32 0, comdat($pair)
; CHECK-DAG: define linkonce_odr hidden void @left() #{{[0-9]+}} comdat($pair)
; CHECK-DAG: define linkonce_odr hidden void @right() #{{[0-9]+}} comdat($pair)
; CHECK-LABEL: PART 1
; CHECK: @guard = external hidden addrspace(1) global i32
; CHECK: define internal void @right()
; CHECK-LABEL: PART 2
; CHECK: $templated = comdat any
; CHECK: @state = internal addrspace(1) global i32 0, comdat($templated)
; CHECK: define weak_odr amdgpu_kernel void @templated() #{{[0-9]+}} comdat {

; STOCK: 2
; SYMBOLS: W templated{{$}}

target triple = "amdgcn-amd-amdhsa"

$pair = comdat any
$templated = comdat any

@guard = linkonce_odr hidden addrspace(1) global i32 0, comdat($pair)
@state = internal addrspace(1) global i32 0, comdat($templated)

define linkonce_odr hidden void @left() noinline comdat($pair) {
  store volatile i32 1, ptr addrspace(1) @guard
  ret void
}

define linkonce_odr hidden void @right() noinline comdat($pair) {
  store volatile i32 2, ptr addrspace(1) @guard
  ret void
}

define amdgpu_kernel void @calls_left() {
  call void @left()
  ret void
}

define amdgpu_kernel void @calls_right(ptr %p) {
  call void @right()
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define weak_odr amdgpu_kernel void @templated() comdat {
  store volatile i32 3, ptr addrspace(1) @state
  store volatile i32 3, ptr addrspace(1) @state
  store volatile i32 3, ptr addrspace(1) @state
  store volatile i32 3, ptr addrspace(1) @state
  ret void
}
