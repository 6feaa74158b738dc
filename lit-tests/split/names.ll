; RUN: split-file %s %t

; A copy does not take the name of another symbol.
; RUN: %linked %t/copy.ll %t/copy 2 | FileCheck %s --check-prefix=COPY
; COPY-LABEL: PART 1
; COPY: @leaf.copy = external protected
; COPY: call void @leaf.copy.1()

; Modules that define the same names, none of them strong, still get different hidden aliases.
; RUN: sed 's/global i32 1/global i32 2/' %t/weak.ll > %t/other.ll
; RUN: %linked %t/weak.ll %t/weak 2 | FileCheck %s --check-prefix=WEAK
; RUN: %linked %t/other.ll %t/other 2 > /dev/null
; RUN: ld.lld -shared %t/weak0.split.co.0.o %t/weak0.split.co.1.o %t/other0.split.co.0.o %t/other0.split.co.1.o -o %t/both
; RUN: %linked %t/weak.ll %t/again 2 > /dev/null
; RUN: cmp %t/weak1 %t/again1
; WEAK: @state.split.{{.*}} = hidden alias

; The linker may replace a weak variable, but its alias goes on naming this definition.
; RUN: %linked %t/alias.ll %t/alias 2 | FileCheck %s --check-prefix=ALIAS
; ALIAS-COUNT-2: store volatile i32 1, ptr addrspace(1) @fixed

;--- copy.ll
target triple = "amdgcn-amd-amdhsa"

@leaf.copy = protected addrspace(1) global ptr @leaf

define void @leaf() noinline {
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void @leaf()
  store volatile ptr null, ptr addrspace(1) @leaf.copy
  store volatile i32 0, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void @leaf()
  store volatile ptr null, ptr addrspace(1) @leaf.copy
  store volatile i32 0, ptr %p
  ret void
}

;--- weak.ll
source_filename = "same"
target triple = "amdgcn-amd-amdhsa"

@state = internal addrspace(1) global i32 1

define weak_odr amdgpu_kernel void @one(ptr %p) {
  store volatile i32 0, ptr addrspace(1) @state
  ret void
}

define weak_odr amdgpu_kernel void @two(ptr %p) {
  store volatile i32 0, ptr addrspace(1) @state
  ret void
}

;--- alias.ll
target triple = "amdgcn-amd-amdhsa"

@replaceable = weak protected addrspace(1) global i32 0
@fixed = protected alias i32, ptr addrspace(1) @replaceable

define amdgpu_kernel void @one(ptr %p) {
  store volatile i32 1, ptr addrspace(1) @fixed
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  store volatile i32 1, ptr addrspace(1) @fixed
  ret void
}
