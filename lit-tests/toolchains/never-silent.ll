; Whatever pipeline the host builds, a budget is checked or a warning says that it was not.
; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: opt %s -o full.bc && opt -thinlto-bc %s -o thin.bc
; DEFINE: %{budget} = env 'AMDGPU_RS_PASSES=amdgpu-resource-usage<max-lds=100>'
; DEFINE: %{lld} = ld.lld -shared -plugin-opt=mcpu=gfx90a --load-pass-plugin=%plugin -o out
; DEFINE: %{clang} = %{amdgcn} -mcpu=gfx90a -O2 %{in_clang} -c -o out
; DEFINE: %{checked} = 2>&1 | FileCheck %s --check-prefix=CHECKED --implicit-check-not='does not run'
; DEFINE: %{warned} = 2>&1 | FileCheck %s --check-prefix=WARNED --implicit-check-not='does not run'
; CHECKED: error: amdgpu-resource-usage: kernel @k uses 4000 bytes of LDS
; WARNED: warning: amdgpu-rs does not run AMDGPU_RS_PASSES here

; RUN: for flag in --lto-O0 --lto-O3 '--lto-newpm-passes=lto<O2>'; do \
; RUN:   %{budget} not %{lld} $flag full.bc %{checked} || exit 1; \
; RUN: done
; RUN: for passes in 'default<O0>' 'default<O2>' 'thinlto<O2>' verify amdgpu-lower-module-lds; do \
; RUN:   %{budget} %{lld} --lto-newpm-passes=$passes full.bc %{warned} || exit 1; \
; RUN: done
; RUN: %{budget} %{lld} --lto-O0 thin.bc %{warned}
; RUN: %{budget} %{lld} --lto-O2 thin.bc %{warned}
; RUN: %{lld} --lto-O0 thin.bc 2>&1 | count 0

; RUN: %{lld} --thinlto-index-only thin.bc
; RUN: %if llvm-22+ %{ %{budget} %{clang} -fthinlto-index=thin.bc.thinlto.bc thin.bc %{warned} %}
; RUN: %{budget} %opt -passes='default<O2>' -disable-output full.bc %{warned}
; RUN: %if llvm-22+ %{ %{budget} not %{clang} -Xclang -disable-llvm-passes full.bc %{checked} %} \
; RUN:   %else %{ %{budget} %{clang} -Xclang -disable-llvm-passes full.bc %{warned} %}
; RUN: %if llvm-22+ %{ %{budget} not llc -mcpu=gfx90a -enable-new-pm --load-pass-plugin=%plugin full.bc -o out %{checked} %}

; A command that generates code in its link needs the plugin there.
; RUN: for flags in '-fgpu-rdc -shared' '-foffload-lto -c' %if llvm-22+ %{ '--offload-new-driver -c' %}; do \
; RUN:   %{budget} %{hip} -O2 $flags %{in_clang} -include hip.h -x hip /dev/null -o out %{warned} && \
; RUN:   %{budget} %{hip} -O2 $flags %{in_clang} %{in_lld} -include hip.h -x hip /dev/null -o out 2>&1 \
; RUN:     | not grep 'does not run' || exit 1; \
; RUN: done
; RUN: %{budget} %{hip} -O2 -fgpu-rdc -c %{in_clang} %S/Inputs/full.hip -o out 2>&1 | count 0

target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [4000 x i8] poison

define amdgpu_kernel void @k(i32 %i) {
  %byte = getelementptr i8, ptr addrspace(3) @tile, i32 %i
  store volatile i8 1, ptr addrspace(3) %byte
  ret void
}
