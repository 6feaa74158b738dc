; RUN: %usage -passes='amdgpu-resource-usage<annotate;json=%t.json>' -pass-remarks=amdgpu-resource-usage -S %s -o %t.ll 2> %t.log
; RUN: FileCheck %s < %t.ll
; RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning < %t.log
; RUN: %llc %t.ll -o - | FileCheck %s --check-prefix=CODE
; RUN: %assert %t.json %s

; A second run has nothing to add.
; RUN: %usage -passes=verify -S < %t.ll > %t.once
; RUN: %usage -passes='amdgpu-resource-usage<annotate>' -S < %t.ll | diff - %t.once

; CODE:      .name: chain
; CODE:      .uses_dynamic_stack: false
; ASSERT: chain.declared == chain.needed and not chain.declared.dynamic_stack and kinds(chain) == []
; REMARK: remark: {{.*}} leaf is on no cycle, and is now norecurse

declare void @elsewhere()

; CHECK: Function Attrs: noinline norecurse
; CHECK-NEXT: @leaf
define internal void @leaf() noinline {
  %frame = alloca [64 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  ret void
}
; CHECK: Function Attrs: noinline norecurse
; CHECK-NEXT: @middle
define linkonce_odr hidden void @middle() noinline {
  call void @leaf()
  ret void
}
define amdgpu_kernel void @chain() {
  call void @middle()
  ret void
}

; CHECK: Function Attrs: noinline{{$}}
; CHECK-NEXT: @calls_itself
define void @calls_itself() noinline {
  call void @calls_itself()
  ret void
}
; The callee may call it back by name.
; CHECK: Function Attrs: noinline{{$}}
; CHECK-NEXT: @exported
define void @exported() noinline {
  call void @elsewhere()
  ret void
}
; The linker may choose a body that does recurse, and even calls the caller.
; CHECK: Function Attrs: noinline{{$}}
; CHECK-NEXT: @replaceable
define weak void @replaceable() noinline {
  ret void
}
; CHECK: Function Attrs: noinline{{$}}
; CHECK-NEXT: @calls_replaceable
define void @calls_replaceable() noinline {
  call void @replaceable()
  ret void
}
; CHECK: Function Attrs: noinline{{$}}
; CHECK-NEXT: @calls_own_address
@slot = addrspace(1) global ptr @calls_own_address
define internal void @calls_own_address() noinline {
  %callee = load ptr, ptr addrspace(1) @slot
  call void %callee()
  ret void
}
