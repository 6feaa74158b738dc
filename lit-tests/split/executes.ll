; Run on the host, the parts agree on the address of a function, an alias and a constant, and share one counter.
; RUN: %opt -passes='amdgpu-split-module<parts=2;out=%t.>' -disable-output %s
; RUN: opt -O2 -S %t.0 | %python %S/Inputs/for_host.py > %t.0.ll
; RUN: opt -O2 -S %t.1 | %python %S/Inputs/for_host.py > %t.1.ll
; RUN: grep 'define.*@publish' %t.0.ll && grep 'define.*@compare' %t.1.ll
; RUN: llvm-link %t.0.ll %t.1.ll %S/Inputs/main.ll | lli

target triple = "amdgcn-amd-amdhsa"

@counter = internal global i32 0
@seen = internal global [3 x ptr] zeroinitializer
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@faults = global i32 -1

@counter_again = alias i32, ptr @counter
@inline_again = alias void (), ptr @inline

define internal void @static() noinline {
  %old = atomicrmw add ptr @counter, i32 1 monotonic
  ret void
}

define linkonce_odr void @inline() noinline {
  call void @static()
  ret void
}

define amdgpu_kernel void @publish() {
  store volatile [3 x ptr] [ptr @static, ptr @inline, ptr @text], ptr @seen
  call void @inline()
  ret void
}

define amdgpu_kernel void @compare() {
  call void @static()
  call void @inline_again()
  %old = load i32, ptr @counter_again
  %new = add i32 %old, 1
  store i32 %new, ptr @counter_again
  store i32 %old, ptr @counter
  %count = load i32, ptr @counter_again
  %seen = load volatile <3 x ptr>, ptr @seen, align 8
  %differ = icmp ne <3 x ptr> %seen, <ptr @static, ptr @inline_again, ptr @text>
  %bits = bitcast <3 x i1> %differ to i3
  %addresses = zext i3 %bits to i32
  %apart = icmp ne ptr @inline, @inline_again
  %alias = zext i1 %apart to i32
  %miscount = xor i32 %count, 3
  %some = or i32 %addresses, %miscount
  %all = or i32 %some, %alias
  store i32 %all, ptr @faults
  ret void
}
