; Module assembly is emitted once, beside the symbols that it names and the code that needs its labels.
; RUN: split-file %s %t
; RUN: %linked %t/labels.ll %t/labels 4 manifest=%t/labels.json | FileCheck %s --check-prefix=LABELS --implicit-check-not="module asm" --implicit-check-not=define
; RUN: FileCheck %s --check-prefix=TIES < %t/labels.json
; RUN: %linked %t/labels.ll %t/stock 4 max-depth=8 > /dev/null

; LABELS-LABEL: PART 0
; LABELS-COUNT-5: {{module asm[[:space:]]+"|^ +"}}
; LABELS: define internal void @from_assembly()
; LABELS: define amdgpu_kernel void @reads_local_label(
; LABELS: define amdgpu_kernel void @names_local_label(
; LABELS-LABEL: PART 1
; LABELS: define amdgpu_kernel void @reads_exported_label(
; LABELS-LABEL: PART 2
; LABELS: define internal void @exports()
; LABELS: define amdgpu_kernel void @one(
; LABELS: define amdgpu_kernel void @other(
; LABELS-LABEL: PART 3

; TIES: "symbol": "module asm",
; TIES-NEXT: "reason": "assembly"

; Macros and constants emit nothing, so every part may have them.
; RUN: %linked %t/macros.ll %t/macros 2 | FileCheck %s --check-prefix=MACROS
; MACROS: PART 0
; MACROS: .macro pause
; MACROS: @one(
; MACROS: PART 1
; MACROS: .macro pause
; MACROS: @other(

; A copy of assembly that defines data would have data of its own.
; RUN: %linked %t/data.ll %t/data 2 | FileCheck %s --check-prefix=DATA --implicit-check-not=define
; DATA: define internal void @counts()
; DATA: define amdgpu_kernel void @one(
; DATA: define amdgpu_kernel void @two(
; DATA: PART 1

; A weak reference stays weak.
; RUN: %linked %t/weak.ll %t/weak 2 | FileCheck %s --check-prefix=WEAK
; WEAK: PART 0
; WEAK: @optional = extern_weak
; WEAK: PART 1
; WEAK: @optional = extern_weak

;--- data.ll
target triple = "amdgcn-amd-amdhsa"

define internal void @counts() noinline {
  call void asm sideeffect ".pushsection .data\0Atally: .long 0\0A.popsection", ""()
  ret void
}

define amdgpu_kernel void @one(ptr %p) {
  call void @counts()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void @counts()
  store volatile i32 0, ptr %p
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  store volatile i32 3, ptr %p
  ret void
}

;--- weak.ll
target triple = "amdgcn-amd-amdhsa"

@optional = extern_weak addrspace(1) global i32

define amdgpu_kernel void @one(ptr %p) {
  call void asm sideeffect "s_add_u32 s0, s0, optional@gotpcrel32@lo", "~{s0}"()
  ret void
}

define amdgpu_kernel void @two(ptr %p) {
  call void asm sideeffect "s_add_u32 s0, s0, optional@gotpcrel32@lo", "~{s0}"()
  ret void
}

;--- labels.ll
target triple = "amdgcn-amd-amdhsa"

module asm ".data"
module asm ".globl version"
module asm "version: .long 3"
module asm "entry: .quad from_assembly"
module asm ".text"

@version = external addrspace(1) global i32
@entry = external hidden addrspace(1) global ptr
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr @from_assembly], section "llvm.metadata"

define internal void @from_assembly() {
  ret void
}

define amdgpu_kernel void @reads_local_label() {
  %v = load volatile ptr, ptr addrspace(1) @entry
  ret void
}

define amdgpu_kernel void @names_local_label() {
  call void asm sideeffect "s_add_u32 s0, s0, entry@rel32@lo", "~{s0}"()
  ret void
}

define amdgpu_kernel void @reads_exported_label() {
  %v = load volatile i32, ptr addrspace(1) @version
  ret void
}

define internal void @exports() noinline {
  call void asm sideeffect ".globl marker\0Amarker: s_nop 0", ""()
  ret void
}

define amdgpu_kernel void @one() {
  call void @exports()
  ret void
}

define amdgpu_kernel void @other() {
  call void @exports()
  ret void
}

;--- macros.ll
target triple = "amdgcn-amd-amdhsa"

module asm ".set delay, 3"
module asm ".macro pause"
module asm "s_nop delay"
module asm ".endm"

define amdgpu_kernel void @one() {
  call void asm sideeffect "pause", ""()
  ret void
}

define amdgpu_kernel void @other() {
  call void asm sideeffect "pause", ""()
  ret void
}
