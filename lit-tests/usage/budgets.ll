; A figure that equals its budget passes.
; RUN: %usage -disable-output %s 2>&1 \
; RUN:   -passes='amdgpu-resource-usage<max-lds=24576;max-stack=604;max-vgprs=100;min-occupancy=2;allow-unbounded-stack>' | count 0

; RUN: not %usage -passes='amdgpu-resource-usage<max-lds=24575>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=LDS
; LDS: error: amdgpu-resource-usage: kernel @_Z5tiledPf [tiled] uses 24576 bytes of LDS, over max-lds=24575: @tile takes 20480 bytes (by tiled -> @stage); @flags takes 4096 bytes (by tiled){{$}}

; RUN: not %usage -passes='amdgpu-resource-usage<max-stack=603;allow-unbounded-stack>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=STACK
; STACK: error: amdgpu-resource-usage: kernel @calling uses 604 bytes of stack, over max-stack=603: @calling (0 B) -> @work (604 B); it holds frame (600 B){{$}}

; RUN: not %usage -passes='amdgpu-resource-usage<max-stack=100000>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=UNBOUNDED
; UNBOUNDED: error: amdgpu-resource-usage: kernel @recursing cannot be held to max-stack=100000: {{.*}} recurses: @recursing -> @descend (in a cycle). To check only its known part, add 'allow-unbounded-stack'

; RUN: not %usage -passes='amdgpu-resource-usage<max-vgprs=99>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=VGPRS
; VGPRS: error: amdgpu-resource-usage: kernel @calling uses 100 VGPRs, over max-vgprs=99: the most are used at @calling -> @work{{$}}

; Every failure is listed, and the reports that explain them are written.
; RUN: rm -f %t.json %t.html
; RUN: not %usage -passes='amdgpu-resource-usage<min-occupancy=5;json=%t.json;html=%t.html>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=WAVES
; RUN: test -s %t.json -a -s %t.html
; WAVES:      error: amdgpu-resource-usage: 2 checks failed:
; WAVES-NEXT:   kernel @_Z5tiledPf [tiled] has an occupancy of 2 waves, under min-occupancy=5: it is limited by LDS; @tile takes {{.*}}; free 3072 LDS bytes for 3 waves
; WAVES-NEXT:   kernel @calling has an occupancy of 4 waves, under min-occupancy=5: it is limited by VGPRs; {{.*}} @calling -> @work; free 4 VGPRs for 5 waves

@tile = internal addrspace(3) global [20480 x i8] poison, align 16
@flags = internal addrspace(3) global [4096 x i8] poison, align 16

define internal void @stage() noinline norecurse {
  store volatile i8 0, ptr addrspace(3) @tile
  ret void
}
define amdgpu_kernel void @_Z5tiledPf() "amdgpu-flat-work-group-size"="256,256" {
  store volatile i8 0, ptr addrspace(3) @flags
  call void @stage()
  ret void
}

define internal void @work() noinline norecurse {
  %frame = alloca [600 x i8], align 4, addrspace(5)
  store volatile i8 0, ptr addrspace(5) %frame
  call void asm sideeffect "", "~{v99}"()
  ret void
}
define amdgpu_kernel void @calling() {
  call void @work()
  ret void
}

define internal void @descend() noinline {
  call void @descend()
  ret void
}
define amdgpu_kernel void @recursing() {
  call void @descend()
  ret void
}
