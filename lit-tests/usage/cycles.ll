; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s 2> %t.log
; RUN: %assert %t.json %s
; RUN: %if llvm-22+ %{ FileCheck %s < %t.log %}

; Every way into a web of cycles needs the registers of its hungriest member, and one frame of each.
; ASSERT: from_value.needed.vgprs == from_list.needed.vgprs == from_pair.needed.vgprs == 110
; ASSERT: from_value.needed.stack_bytes == from_list.needed.stack_bytes == from_pair.needed.stack_bytes
; ASSERT: from_list.needed.stack_bytes == value.own.frame_bytes + list.own.frame_bytes + pair.own.frame_bytes
; ASSERT: names(from_list.paths.vgprs) == ["from_list", "list", "pair", "value"]
; ASSERT: [getattr(step, "in_cycle", False) for step in from_list.paths.vgprs] == [False, True, True, True]
; ASSERT: from_list.needed.dynamic_stack and from_list.calls.recursion
; ASSERT: (from_list.bounds.stack, from_list.bounds.registers) == ("at_least", "exact")
; CHECK-DAG: warning: amdgpu-resource-usage: kernel @from_list declares 50 VGPRs but needs 110 (@from_list -> @list {{.*}} -> @value (in a cycle)){{.*}} corrupt memory
define internal void @value() noinline {
  call void asm sideeffect "", "~{v109}"()
  call void @list()
  ret void
}
define internal void @pair() noinline {
  call void asm sideeffect "", "~{v49}"()
  call void @value()
  call void @list()
  ret void
}
define internal void @list() noinline {
  call void @pair()
  ret void
}
define amdgpu_kernel void @from_value() {
  call void @value()
  ret void
}
define amdgpu_kernel void @from_pair() {
  call void @pair()
  ret void
}
define amdgpu_kernel void @from_list() {
  call void @list()
  ret void
}

; A cycle that no execution goes round has a fixed stack, which holds both frames.
; ASSERT: from_ping.needed.stack_bytes == from_pong.needed.stack_bytes == ping.own.frame_bytes + pong.own.frame_bytes > 3000
; ASSERT: not from_ping.needed.dynamic_stack and from_ping.bounds.stack == "at_most"
; ASSERT: ["too_little_stack" in kinds(k) for k in (from_ping, from_pong)].count(True) == 1
; CHECK-DAG: warning: amdgpu-resource-usage: kernel @from_p{{[io]}}ng declares {{[0-9]+}} bytes of stack but may need {{.*}} overrun its stack
define internal void @ping(i1 %first) noinline norecurse {
  %frame = alloca [1000 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  br i1 %first, label %other, label %done
other:
  call void @pong(i1 false)
  br label %done
done:
  ret void
}
define internal void @pong(i1 %first) noinline norecurse {
  %frame = alloca [2000 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  br i1 %first, label %other, label %done
other:
  call void @ping(i1 false)
  br label %done
done:
  ret void
}
define amdgpu_kernel void @from_ping() {
  call void @ping(i1 true)
  ret void
}
define amdgpu_kernel void @from_pong() {
  call void @pong(i1 true)
  ret void
}

; Tail calls leave no frame behind.
; ASSERT: looping.declared.dynamic_stack and not looping.needed.dynamic_stack and not looping.calls.recursion
; ASSERT: looping.needed.stack_bytes == again.own.frame_bytes > 0 and "surplus_stack" in kinds(looping)
define internal void @again() noinline {
  %frame = alloca i32, addrspace(5)
  store volatile i32 0, ptr addrspace(5) %frame
  tail call void @again()
  ret void
}
define amdgpu_kernel void @looping() {
  call void @again()
  ret void
}
