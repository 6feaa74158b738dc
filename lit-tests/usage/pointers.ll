; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s 2>&1 | FileCheck %s
; RUN: %assert %t.json %s

@table = internal addrspace(4) constant [2 x ptr] [ptr @light, ptr @deep]
@slot = addrspace(1) global ptr null
@other_name = alias void (), ptr @hungry
@replaceable = weak alias void (), ptr @hungry

declare void @elsewhere() nocallback norecurse
declare void @calls_back() norecurse

define internal void @light() noinline norecurse {
  call void asm sideeffect "", "~{v35}"()
  ret void
}
define internal void @deep() noinline norecurse {
  %frame = alloca [9000 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  ret void
}
define void @hungry() noinline norecurse {
  call void asm sideeffect "", "~{v69}"()
  ret void
}
; Its address is never taken, so no pointer pays for it.
define internal void @hungriest() noinline norecurse {
  call void asm sideeffect "", "~{v117}"()
  ret void
}

; ASSERT: by_name.needed == by_name.declared and by_name.needed.vgprs == 118 and kinds(by_name) == []
define amdgpu_kernel void @by_name() {
  call void @hungriest()
  ret void
}

; ASSERT: (by_table.needed.vgprs, by_table.needed.stack_bytes, by_table.needed.dynamic_stack) == (36, 9004, False)
; ASSERT: by_table.bounds.stack == by_table.bounds.registers == "exact" and by_table.calls.known_indirect
; ASSERT: names(by_table.paths.stack) == ["by_table", "deep"] and by_table.paths.stack[1].through_pointer
; ASSERT: kinds(by_table) == ["too_little_stack", "surplus_registers"]
; ASSERT: "costs 4 waves. It pays for the module's largest function, @hungriest" in by_table.findings[1].message
; CHECK: warning: amdgpu-resource-usage: kernel @by_table declares 0 bytes of stack but needs 9004 (@by_table (0 B) -> @deep (9004 B, by pointer))
define amdgpu_kernel void @by_table(i32 %index) {
  %entry = getelementptr inbounds [2 x ptr], ptr addrspace(4) @table, i32 0, i32 %index
  %callee = load ptr, ptr addrspace(4) %entry
  call void %callee()
  ret void
}

; ASSERT: (by_metadata.needed.vgprs, by_metadata.needed.stack_bytes, by_metadata.bounds.stack) == (36, 0, "exact")
define amdgpu_kernel void @by_metadata(ptr %callee) {
  call void %callee(), !callees !{ptr @light}
  ret void
}

; Any function whose address escapes, and perhaps code that is not here.
; ASSERT: (by_anything.needed.vgprs, by_anything.needed.stack_bytes, by_anything.needed.dynamic_stack) == (70, 9004, True)
; ASSERT: by_anything.bounds.stack == by_anything.bounds.registers == "at_least" and by_anything.calls.unknown_indirect
define amdgpu_kernel void @by_anything() {
  %callee = load volatile ptr, ptr addrspace(1) @slot
  call void %callee()
  ret void
}

; A direct callee still counts beside an unknown one.
; ASSERT: by_both.needed.vgprs == 118 and names(by_both.paths.vgprs) == ["by_both", "hungriest"]
define amdgpu_kernel void @by_both(ptr %callee) {
  call void @hungriest()
  call void %callee()
  ret void
}

; ASSERT: (by_alias.needed.vgprs, by_alias.needed.dynamic_stack, by_alias.bounds.registers) == (70, False, "exact")
define amdgpu_kernel void @by_alias() {
  call void @other_name()
  ret void
}

; ASSERT: by_weak_alias.bounds.registers == "at_least"
define amdgpu_kernel void @by_weak_alias() {
  call void @replaceable()
  ret void
}

; ASSERT: (outward.needed.vgprs, outward.needed.stack_bytes, outward.bounds.stack) == (32, 0, "at_least")
; ASSERT: outward.calls.external and (elsewhere.kind, elsewhere.own) == ("external", None)
define amdgpu_kernel void @outward() {
  call void @elsewhere()
  ret void
}

; ASSERT: names(out_and_back.paths.stack) == ["out_and_back", "calls_back", "deep"]
define amdgpu_kernel void @out_and_back() {
  call void @calls_back()
  ret void
}

; The machine code has no such call.
; ASSERT: dead_call.needed == dead_call.declared and not dead_call.calls.external
define amdgpu_kernel void @dead_call() {
  ret void
never:
  call void @calls_back()
  ret void
}
