; Each kernel declares many VGPRs under one of the back ends' rules, and few under the other.
target triple = "amdgcn-amd-amdhsa"

; No kernel calls this, so only one whose calls the back end cannot follow pays for it.
define void @hungry() #0 {
  call void asm sideeffect "", "~{v99}"()
  ret void
}

define hidden void @idle(<24 x i32> %unused) #0 {
  ret void
}

define amdgpu_kernel void @passes_vgprs_on() #0 {
  call void @idle(<24 x i32> poison)
  ret void
}

@other_name = hidden alias void (), ptr @aliased

define amdgpu_kernel void @calls_alias() #0 {
  call void @other_name()
  ret void
}

define hidden void @aliased() #0 {
  ret void
}

define hidden void @there() #0 {
  call void @back()
  ret void
}

define hidden void @back() #0 {
  call void @there()
  ret void
}

define amdgpu_kernel void @calls_cycle() #0 {
  call void @there()
  ret void
}

attributes #0 = { noinline nounwind "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" }
