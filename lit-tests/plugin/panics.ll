; A panic is an error of the host's, wherever it happens. Plain `not` would fail on a crash.
; REQUIRES: fault-injection
; RUN: opt %s -o %t.bc && rm -f %t.json
; DEFINE: %{fault} =
; DEFINE: %{failing} = env AMDGPU_RS_TEST_FAULT=%{fault} AMDGPU_RS_PASSES=amdgpu-resource-usage not
; DEFINE: %{check} = 2>&1 | FileCheck %s --implicit-check-not='Stack dump'
; DEFINE: %{in_each_host} = \
; DEFINE:   %{failing} %opt -mcpu=gfx90a -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %s %{check} && \
; DEFINE:   %{failing} clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -fpass-plugin=%plugin -c %s -o %t.o %{check} && \
; DEFINE:   %{failing} ld.lld -shared -plugin-opt=mcpu=gfx90a --load-pass-plugin=%plugin %t.bc -o %t.so %{check}

; REDEFINE: %{fault} = panic-at-start
; RUN: %{in_each_host}
; REDEFINE: %{fault} = panic-in-pipeline
; RUN: %{in_each_host}
; REDEFINE: %{fault} = panic-in-pass
; RUN: %{in_each_host}
; REDEFINE: %{fault} = panic-in-worker
; RUN: %{in_each_host}
; RUN: not ls %t.json

; CHECK: error: {{.*}}internal error in amdgpu-rs; please report it as CONTRIBUTING.md

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k() {
  ret void
}
