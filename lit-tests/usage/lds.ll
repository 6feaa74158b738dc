; Unlowered, the map is that of the back end's own lowering. After ours, it is ours.
; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s
; RUN: %usage -passes='amdgpu-lower-module-lds,amdgpu-resource-usage<json=%t.json>' %s -o %t.bc
; RUN: %assert %t.json %s

; A module that was lowered earlier no longer names its variables.
; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %t.bc
; RUN: %assert %t.json %s LOWERED
; LOWERED: both.lds.mapped_bytes == both.declared.lds_bytes == sum(v.size for v in both.lds.variables) == 1088

; RUN: %usage -passes='amdgpu-lower-module-lds<strategy=module>,amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %assert %t.json %s CARRIED
; CARRIED: [v.name for v in both.lds.variables if not v.path] == ["apart"] and kinds(both) == ["unreached_lds"]

@shared = internal addrspace(3) global [1024 x i8] poison, align 16
@own = internal addrspace(3) global [64 x i8] poison, align 16
@apart = internal addrspace(3) global [256 x i8] poison, align 16
@launched = external addrspace(3) global [0 x i8], align 16

define internal void @inner() noinline norecurse {
  store volatile i8 0, ptr addrspace(3) @shared
  ret void
}
define internal void @outer() alwaysinline norecurse {
  call void @inner()
  ret void
}
; ASSERT: [(v.name, v.size, names(v.path)) for v in sorted(both.lds.variables, key=lambda v: v.size)] == [("own", 64, ["both"]), ("shared", 1024, ["both", "outer", "inner"])]
; ASSERT: [v.offset for v in both.lds.variables] == [0, both.lds.variables[0].size]
; ASSERT: both.declared.lds_bytes == both.lds.mapped_bytes == 1088 and kinds(both) == [] and outer.reachable
define amdgpu_kernel void @both() {
  store volatile i8 0, ptr addrspace(3) @own
  call void @outer()
  ret void
}

define internal void @aside() noinline norecurse {
  store volatile i8 0, ptr addrspace(3) @apart
  ret void
}
; ASSERT: [(v.name, v.offset, v.dynamic) for v in dynamic.lds.variables] == [("apart", 0, False), ("launched", 256, True)]
; ASSERT: (dynamic.bounds.lds, dynamic.bounds.occupancy) == ("at_least", "at_most")
define amdgpu_kernel void @dynamic() {
  call void @aside()
  store volatile i8 0, ptr addrspace(3) @launched
  ret void
}

; ASSERT: by_argument.bounds.lds == "at_least"
define amdgpu_kernel void @by_argument(ptr addrspace(3) %local) {
  store volatile i8 0, ptr addrspace(3) %local
  ret void
}

; The back end moves this array to LDS.
; ASSERT: promoted.declared.lds_bytes == promoted.lds.mapped_bytes == 1024 and kinds(promoted) == []
define amdgpu_kernel void @promoted(ptr addrspace(1) %out, i32 %i, i32 %j) "amdgpu-flat-work-group-size"="64,64" {
  %array = alloca [2 x { i32, i16 }], align 4, addrspace(5)
  %written = getelementptr inbounds [2 x { i32, i16 }], ptr addrspace(5) %array, i32 0, i32 %i, i32 0
  %read = getelementptr inbounds [2 x { i32, i16 }], ptr addrspace(5) %array, i32 0, i32 %j, i32 0
  store i32 7, ptr addrspace(5) %written
  %value = load i32, ptr addrspace(5) %read
  store i32 %value, ptr addrspace(1) %out
  ret void
}
