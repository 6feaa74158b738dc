; The report finds its places in the back end by the names of passes. Without one, it must not report zeros.
; RUN: rm -f %t.json
; DEFINE: %{report} = not %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s
; RUN: %{report} -stop-before=finalize-isel 2>&1 | FileCheck %s -DPASS='Finalize ISel'
; RUN: %{report} -stop-before=phi-node-elimination 2>&1 | FileCheck %s -DPASS='Eliminate PHI nodes'
; RUN: %{report} -stop-before=si-lower-sgpr-spills 2>&1 | FileCheck %s -DPASS='SI lower SGPR spill instructions'
; RUN: %{report} -stop-before=%if llvm-23+ %{prolog-epilog%} %else %{prologepilog%} 2>&1 | FileCheck %s -DPASS='Prologue/Epilogue Insertion'
; RUN: not ls %t.json
; CHECK: error: amdgpu-resource-usage: this back end ran no pass '[[PASS]]'

define amdgpu_kernel void @k() {
  ret void
}
