; The module stays as it was, and the files depend on nothing but the input.
; RUN: rm -rf %t && mkdir -p %t/one "%t/another folder" %t/failed/part1
; RUN: opt -S %s -o %t/before.ll
; RUN: %opt -passes='amdgpu-split-module<parts=3;out=%t/one/part>' -S %s | diff - %t/before.ll
; RUN: %opt -passes='amdgpu-split-module<parts=3;out=%t/another folder/part>' -disable-output %s
; RUN: diff -r %t/one "%t/another folder"
; RUN: ls -A %t/one | FileCheck %s --check-prefix=FILES --implicit-check-not={{.}}
; FILES: part0
; FILES: part1
; FILES: part2

; An edit to one kernel leaves the other's part to the compiler cache.
; RUN: mkdir %t/edited && sed 's/i32 1111/i32 2222/' %s > %t/edited.ll
; RUN: %opt -passes='amdgpu-split-module<parts=3;out=%t/edited/part>' -disable-output %t/edited.ll
; RUN: not cmp -s %t/one/part0 %t/edited/part0
; RUN: cmp %t/one/part1 %t/edited/part1

; If one file cannot be written, none appears.
; RUN: not %opt -passes='amdgpu-split-module<parts=3;out=%t/failed/part>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=FOLDER
; RUN: not %opt -passes='amdgpu-split-module<parts=1;out=%t/failed/part;manifest=%t/missing/m.json>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=MISSING
; RUN: ls -A %t/failed | FileCheck %s --check-prefix=LEFT --implicit-check-not={{.}}
; FOLDER: error: amdgpu-split-module: cannot write '{{.*}}failed/part1': is a directory
; MISSING: error: amdgpu-split-module: cannot write '{{.*}}missing/m.json': {{.*}} check that its folder exists
; LEFT: part1

; RUN: not %opt -passes='amdgpu-split-module<parts=0;out=%t/x>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=ZERO
; RUN: not %opt -passes='amdgpu-split-module<parts=2>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=NO-OUT
; RUN: not %opt -passes='amdgpu-split-module' -disable-output %s 2>&1 | FileCheck %s --check-prefix=NO-PARTS
; RUN: not %opt -passes='amdgpu-split-module<parts=2;out=%t/x;max-depth=17>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=DEPTH
; RUN: not %opt -passes='amdgpu-split-module<parts=2;out=%t/x;large-threshold=nan>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=NAN
; RUN: not %opt -passes='amdgpu-split-module<parts=2;out=%t/x;manifest=%t/x1>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=CLASH
; RUN: not %opt -passes='amdgpu-split-module<jobs=2>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN
; ZERO: '0' is not a valid value for 'parts'; expected a count from 1 to 4096
; NO-OUT: parameter 'out' is required
; NO-PARTS: parameter 'parts' is required
; DEPTH: expected a depth from 0 to 16
; NAN: 'nan' is not a valid value for 'large-threshold'
; CLASH: the manifest would overwrite part 1
; UNKNOWN: unknown parameter 'jobs'; the valid ones are: parts=, out=, manifest=

source_filename = "files.hip"
target triple = "amdgcn-amd-amdhsa"

@counter = internal addrspace(1) global i32 0
@tile = internal addrspace(3) global i32 poison

define linkonce_odr void @count() noinline {
  store volatile i32 0, ptr addrspace(3) @tile
  %old = atomicrmw add ptr addrspace(1) @counter, i32 1 monotonic
  ret void
}

define amdgpu_kernel void @first(ptr %p) {
  call void @count()
  store i32 1111, ptr %p
  ret void
}

define amdgpu_kernel void @second(ptr %p) {
  call void @count()
  ret void
}
