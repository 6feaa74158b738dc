; RUN: %lower -mcpu=gfx90a -S %s | FileCheck %s
; RUN: %lower -mcpu=gfx90a %s | llc -mcpu=gfx90a | FileCheck %s --check-prefix=LLC
; RUN: %opt -passes='amdgpu-lower-module-lds<no-super-align>' -S %s | FileCheck %s --check-prefix=PLAIN
; RUN: %lower -amdgpu-super-align-lds-globals=false -S %s | FileCheck %s --check-prefix=PLAIN
; RUN: %opt -passes='amdgpu-lower-module-lds<strategy=hybrid>' -S %s | FileCheck %s --check-prefix=HYBRID
target triple = "amdgcn-amd-amdhsa"

@bytes = internal addrspace(3) global [40 x i8] poison, align 1

; CHECK-LABEL: @raised(
; CHECK: store i8 1, {{.*}} align 16
; CHECK: store i8 2, {{.*}} align 4
; CHECK: store i8 3, {{.*}} align 1{{$}}
; CHECK: atomicrmw {{.*}} align 8
; PLAIN-LABEL: @raised(
; PLAIN: store i8 1, {{.*}} align 1{{$}}
; LLC: .amdhsa_kernel raised
define amdgpu_kernel void @raised(i32 %i) {
  store i8 1, ptr addrspace(3) @bytes, align 1
  store i8 2, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @bytes, i32 12), align 1
  %any = getelementptr i8, ptr addrspace(3) @bytes, i32 %i
  store i8 3, ptr addrspace(3) %any, align 1
  %flat = addrspacecast ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @bytes, i32 8) to ptr
  atomicrmw add ptr %flat, i32 1 monotonic, align 4
  ret void
}

; Raised alignment would push this kernel over the limit, so it goes.
; LLC: .amdhsa_kernel brimful
; LLC-NEXT: .amdhsa_group_segment_fixed_size 65536
@half = internal addrspace(3) global [8193 x i32] poison, align 4
@rest = internal addrspace(3) global [8191 x i32] poison, align 4
define amdgpu_kernel void @brimful() {
  store volatile i32 1, ptr addrspace(3) @half
  store volatile i32 1, ptr addrspace(3) @rest
  ret void
}

; In a struct that is not packed, the vector would slide to 32 and take @second off its alignment.
; HYBRID: %llvm.amdgcn.kernel.slides.lds.t = type <{ [16 x i8], <8 x float>, [16 x i8], [16 x i8] }>
; LLC: .amdhsa_kernel slides
; LLC-NEXT: .amdhsa_group_segment_fixed_size 80
@first = internal addrspace(3) global [16 x i8] poison, align 64
@second = internal addrspace(3) global [16 x i8] poison, align 64
@vector = internal addrspace(3) global <8 x float> poison, align 16
define amdgpu_kernel void @slides() {
  store volatile i8 1, ptr addrspace(3) @first
  store volatile i8 1, ptr addrspace(3) @second
  store volatile i8 1, ptr addrspace(3) @vector
  ret void
}
