; A back end that is killed or hangs says nothing about the module: the run fails, and writes nothing.
; REQUIRES: fault-injection
; DEFINE: %{renew} = %usage -disable-output -passes='amdgpu-resource-usage<json=%t.json;html=%t.html>' %s
; RUN: rm -f %t.html && echo good > %t.json

; RUN: env AMDGPU_RS_TEST_FAULT=worker-hangs not %python %S/Inputs/kill_child.py %{renew} 2>&1 | FileCheck %s --check-prefix=KILLED
; KILLED: error: amdgpu-resource-usage: the back end was killed by signal 9

; RUN: env AMDGPU_RS_TEST_FAULT=worker-hangs AMDGPU_RS_TIMEOUT=1 not %{renew} 2>&1 | FileCheck %s --check-prefix=HANGS
; HANGS: error: amdgpu-resource-usage: the back end did not finish within 1 s; set AMDGPU_RS_TIMEOUT

; RUN: env AMDGPU_RS_TIMEOUT=soon not %{renew} 2>&1 | FileCheck %s --check-prefix=BAD
; BAD: error: amdgpu-resource-usage: AMDGPU_RS_TIMEOUT is 'soon'; expected a number of seconds

; RUN: grep -x good %t.json && not ls %t.html
; RUN: env AMDGPU_RS_TIMEOUT=0 %{renew} && grep '"name": "k"' %t.json

define amdgpu_kernel void @k() {
  ret void
}
