target triple = "amdgcn-amd-amdhsa"

@digits = protected addrspace(1) global i32 1
@llvm.global_ctors = appending addrspace(1) global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 200, ptr @later, ptr null },
  { i32, ptr, ptr } { i32 100, ptr @sooner, ptr null }
]

define internal void @append(i32 %digit) noinline {
  %old = load volatile i32, ptr addrspace(1) @digits
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %digit
  store volatile i32 %new, ptr addrspace(1) @digits
  ret void
}

define internal void @sooner() {
  call void @append(i32 2)
  ret void
}

define internal void @later() {
  call void @append(i32 3)
  ret void
}
