; An output destroys nothing but its own earlier version.
; RUN: rm -rf %t && mkdir -p %t/sub && cd %t && cp %s k.ll && ln -s . here
; DEFINE: %{run} = %opt -mcpu=gfx90a -disable-output k.ll -passes

; Files are compared, not their spellings.
; RUN: ln -s part0 dangling
; RUN: for name in ./part0 sub/../part0 here/part0 "$PWD/part0" dangling; do \
; RUN:   not %{run}="amdgpu-split-module<parts=2;out=part;manifest=$name>" 2>&1 \
; RUN:     | grep 'the manifest would overwrite part 0' || exit 1; \
; RUN: done
; RUN: not %{run}='amdgpu-resource-usage<json=./part1>,amdgpu-split-module<parts=2;out=part>' 2>&1 \
; RUN:   | grep 'part 1 would overwrite the JSON report'
; RUN: not %{run}='amdgpu-resource-usage<json=r;html=here/r>' 2>&1 | grep 'html= names the same file'
; RUN: not ls part0 && not ls part1 && not ls r

; RUN: ln k.ll in0
; RUN: for pass in 'resource-usage<json=./k.ll>' 'resource-usage<html=here/k.ll>' 'split-module<parts=1;out=in>' \
; RUN:     'split-module<parts=1;out=part;manifest=k.ll>'; do \
; RUN:   not %{run}="amdgpu-$pass" 2>&1 | grep 'error: .* the input' || exit 1; \
; RUN: done
; RUN: not %opt -disable-output -passes='amdgpu-resource-usage<json=k.ll>' <k.ll 2>&1 | grep 'error: .* the input'
; RUN: cmp k.ll %s
; RUN: not %opt -mcpu=gfx90a k.ll -o out -passes='amdgpu-resource-usage<json=./out>' 2>&1 | grep 'also takes other output'

; Standard output is written to, even if it is a file. The link stands in for the one in /dev.
; RUN: ln -s /proc/self/fd/1 stdout
; RUN: (echo first && for name in stdout stdout -; do %{run}="amdgpu-resource-usage<json=$name>"; done && echo last) >log
; RUN: FileCheck %s <log && test -L stdout && test ! -e ./-
; CHECK:         first
; CHECK-COUNT-3: "producer"
; CHECK:         last

; A file keeps its mode, and a link stays a link.
; RUN: touch private && chmod 600 private && ln -s private link
; RUN: %{run}='amdgpu-resource-usage<json=link>'
; RUN: test -L link && grep producer private && stat -c %%a private | grep -x 600

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k() {
  ret void
}
