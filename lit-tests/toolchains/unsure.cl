// Where the plugin cannot be sure, stock lowers, a remark says so, and a budget that was skipped warns.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{budget} = env 'AMDGPU_RS_PASSES=amdgpu-resource-usage<max-lds=1>'
// DEFINE: %{compile} = %{amdgcn} -mcpu=gfx90a -O2 %{in_clang} -Rpass-missed=amdgpu-lower-module-lds -c %s
// DEFINE: %{built} = llvm-readelf --notes out | grep '.group_segment_fixed_size: 64'

// RUN: %{compile} -flto=thin -o thin.bc
// RUN: %{budget} ld.lld -shared -plugin-opt=mcpu=gfx90a --load-pass-plugin=%plugin thin.bc -o out \
// RUN:   -mllvm -pass-remarks-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s -DWHY=ThinLTO
// RUN: %{built}

// RUN: %if !llvm-22+ %{ %{budget} %{compile} -Xclang -gno-codeview-command-line -o out 2>&1 \
// RUN:   | FileCheck %s -DWHY='it cannot tell' && %{built} %}
// RUN: %if !llvm-22+ %{ %{budget} %{compile} -Xclang -mlink-builtin-bitcode-postopt -o out 2>&1 \
// RUN:   | FileCheck %s -DWHY='with -mlink-builtin-bitcode-postopt' && %{built} %}

// LLVM 22 calls the plugin just before code generation, which leaves no doubt.
// RUN: %if llvm-22+ %{ not %{budget} %{compile} -Xclang -gno-codeview-command-line -o out 2>&1 | grep max-lds %}
// RUN: %if llvm-22+ %{ %{compile} -emit-llvm -o k.bc && llc -mcpu=gfx90a -stop-after=finalize-isel k.bc -o k.mir %}
// RUN: %if llvm-22+ %{ %{budget} llc -mcpu=gfx90a --load-pass-plugin=%plugin -start-after=finalize-isel k.mir -o k.s \
// RUN:   -pass-remarks-missed=amdgpu-lower-module-lds 2>&1 | FileCheck %s -DWHY='this run resumes' %}

// CHECK: amdgpu-rs does not run AMDGPU_RS_PASSES here: [[WHY]]
// CHECK: amdgpu-rs does not lower LDS here: [[WHY]]

kernel void k(int i) {
  local volatile int a[16];
  a[i] = i;
}
