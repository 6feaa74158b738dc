; What is written, or has its address looked at, exists once. Constants stay foldable in every part.
; RUN: %linked %s %t. 2 | FileCheck %s
; RUN: opt -passes=instcombine -S %t.1 | FileCheck %s --check-prefix=FOLDED

; CHECK-LABEL: PART 0
; CHECK: @counter = internal addrspace(1) global i32 0
; CHECK-NEXT: @small = private addrspace(4) constant
; CHECK-NEXT: @large = internal addrspace(4) constant
; CHECK-NEXT: @compared = internal addrspace(4) constant
; CHECK-NEXT: @exported = weak_odr protected addrspace(4) constant
; CHECK-NEXT: @loaded = protected addrspace(4) externally_initialized constant
; CHECK-NEXT: @__unnamed_1 = addrspace(1) global
; CHECK-NEXT: @unused = protected addrspace(1) global
; CHECK-NEXT: @llvm.used = {{.*}} [ptr addrspacecast (ptr addrspace(1) @unused to ptr)]
; CHECK: @counter.split.[[HASH:[0-9a-f]+]] = hidden alias i32, ptr addrspace(1) @counter

; CHECK-LABEL: PART 1
; CHECK: @counter.split.[[HASH]] = external hidden addrspace(1) global i32
; CHECK-NEXT: @small = private addrspace(4) constant
; CHECK-NEXT: @large.split.[[HASH]] = available_externally hidden addrspace(4) constant
; CHECK-NEXT: @compared.split.[[HASH]] = available_externally hidden addrspace(4) constant
; CHECK-NEXT: @exported = available_externally protected addrspace(4) constant
; CHECK-NEXT: @loaded = external protected addrspace(4) externally_initialized constant
; CHECK-NEXT: @__unnamed_1 = external addrspace(1) global
; CHECK-NEXT: @own = internal addrspace(1) global
; CHECK-NEXT: @llvm.compiler.used = {{.*}} [ptr addrspacecast (ptr addrspace(1) @own to ptr)]

; FOLDED: store volatile i32 4321, ptr addrspace(1) @counter.split

; The flag adds no symbol, so the users of a local variable share a part.
; RUN: %linked %s %t.local 2 no-externalize-globals | FileCheck %s --check-prefix=LOCAL --implicit-check-not=.split. --implicit-check-not=amdgpu_kernel
; LOCAL: PART 0
; LOCAL: amdgpu_kernel void @first
; LOCAL: amdgpu_kernel void @second
; LOCAL: PART 1

; Two split modules may have locals of one name.
; RUN: sed -e 's/@first/@third/; s/@second/@fourth/; s/@unused/@unused2/; s/@loaded/@loaded2/; s/@0 = /@0 = internal /' %s > %t.other.ll
; RUN: %linked %t.other.ll %t.other 2 > /dev/null
; RUN: ld.lld -shared %t.0.split.co.0.o %t.0.split.co.1.o %t.other0.split.co.0.o %t.other0.split.co.1.o -o %t.both

target triple = "amdgcn-amd-amdhsa"

@counter = internal addrspace(1) global i32 0
@small = private addrspace(4) constant [2 x i32] [i32 1, i32 2]
@large = internal addrspace(4) constant { i32, [2000 x i8] } { i32 20, [2000 x i8] zeroinitializer }
@compared = internal addrspace(4) constant i32 300
@exported = linkonce_odr protected addrspace(4) constant i32 4000
@loaded = protected addrspace(4) externally_initialized constant i32 0
@0 = addrspace(1) global i32 0
@unused = protected addrspace(1) global i32 0
@own = internal addrspace(1) global i32 0
@llvm.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @unused to ptr)], section "llvm.metadata"
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @own to ptr)], section "llvm.metadata"

define internal void @add_up(ptr %p) noinline norecurse {
  %a = load i32, ptr addrspace(4) @small
  %b = load i32, ptr addrspace(4) @large
  %c = load i32, ptr addrspace(4) @compared
  %d = load i32, ptr addrspace(4) @exported
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  store volatile i32 %sum, ptr addrspace(1) @counter
  store volatile ptr addrspace(4) @compared, ptr %p
  %e = load i32, ptr addrspace(4) @loaded
  store volatile i32 %e, ptr addrspace(1) @0
  ret void
}

define amdgpu_kernel void @first(ptr %p) {
  call void @add_up(ptr %p)
  ret void
}

define amdgpu_kernel void @second(ptr %p) {
  call void @add_up(ptr %p)
  store volatile i32 0, ptr addrspace(1) @own
  ret void
}
