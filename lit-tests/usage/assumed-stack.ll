; Version 4 assumes a size for stack that is not known; later ones set a flag. A flag overrides either.

; RUN: %usage -amdhsa-code-object-version=4 -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s V4
; V4: report.code_object_version == 4
; V4: external.needed.stack_bytes == external.declared.stack_bytes == 16384
; V4: external.needed.dynamic_stack and not external.declared.dynamic_stack and kinds(external) == ["unbounded_stack"]
; V4: "with 16384 bytes assumed" in external.findings[0].message
; V4: growing.needed.stack_bytes == growing.declared.stack_bytes == growing.own.frame_bytes + 4096
; V4: unmarked.declared.stack_bytes == 16384 and unmarked.needed.stack_bytes == 20
; V4: "lacks 'norecurse'" in unmarked.findings[0].message

; RUN: %usage -amdhsa-code-object-version=5 -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s V5
; RUN: %usage -amdhsa-code-object-version=6 -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s V5
; V5: external.needed == external.declared and (external.needed.stack_bytes, external.needed.dynamic_stack) == (0, True)
; V5: growing.needed == growing.declared and growing.calls.dynamic_alloca and growing.bounds.stack == "at_least"
; V5: unmarked.declared.dynamic_stack and not unmarked.needed.dynamic_stack

; RUN: %usage -amdgpu-assume-external-call-stack-size=777 -amdgpu-assume-dynamic-stack-object-size=120 \
; RUN:   -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s FLAGS
; FLAGS: external.needed.stack_bytes == external.declared.stack_bytes == 777
; FLAGS: growing.needed.stack_bytes == growing.declared.stack_bytes == growing.own.frame_bytes + 120
; A kernel that stands before its callee assumes nothing about it.
; FLAGS: before.needed == before.declared == after.needed and before.needed.stack_bytes == 20

declare void @elsewhere() norecurse

define amdgpu_kernel void @external() {
  call void @elsewhere()
  ret void
}

define amdgpu_kernel void @growing(i1 %wanted) {
  br i1 %wanted, label %grow, label %done
grow:
  %more = alloca [16 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %more
  br label %done
done:
  ret void
}

define amdgpu_kernel void @before() {
  call void @marked_leaf()
  ret void
}
define internal void @marked_leaf() noinline norecurse {
  %frame = alloca [16 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  ret void
}
define amdgpu_kernel void @after() {
  call void @marked_leaf()
  ret void
}

define internal void @unmarked_leaf() noinline {
  %frame = alloca [16 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  ret void
}
define amdgpu_kernel void @unmarked() {
  call void @unmarked_leaf()
  ret void
}
