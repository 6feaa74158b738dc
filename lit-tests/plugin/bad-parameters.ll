; A bad parameter is an error that lists the good ones. Plain `not` would fail on a crash.
; RUN: not %opt -passes='amdgpu-lower-module-lds<fast>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=KEY
; KEY: error: amdgpu-lower-module-lds: unknown parameter 'fast'; the valid ones are: {{.*}}strategy=

; RUN: not %opt -passes='amdgpu-lower-module-lds<strategy=best>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=VALUE
; VALUE: error: amdgpu-lower-module-lds: 'best' is not a valid value for 'strategy'; expected one of {{.*}}hybrid

; RUN: not %opt -passes='amdgpu-expand-constexprs<function>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=EMPTY
; EMPTY: error: amdgpu-expand-constexprs: parameter 'function' needs a value

; RUN: not %opt -passes='amdgpu-expand-constexprs-2' -disable-output %s 2>&1 | FileCheck %s --check-prefix=NAME
; NAME: unknown pass name 'amdgpu-expand-constexprs-2'

; The same holds for text from the environment.
; DEFINE: %{clang} = not clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -fpass-plugin=%plugin -c %s -o %t.o
; RUN: env AMDGPU_RS_PASSES='amdgpu-lower-module-lds<fast>' %{clang} 2>&1 | FileCheck %s --check-prefix=KEY

; RUN: env AMDGPU_RS_PASSES='amdgpu-lower-lds' %{clang} 2>&1 | FileCheck %s --check-prefix=PASS
; PASS: error: AMDGPU_RS_PASSES: unknown pass 'amdgpu-lower-lds'; the valid ones are: amdgpu-lower-module-lds,

; RUN: env AMDGPU_RS_PASSES='amdgpu-lower-module-lds<overlay' %{clang} 2>&1 | FileCheck %s --check-prefix=FORM
; FORM: error: AMDGPU_RS_PASSES: 'amdgpu-lower-module-lds<overlay' is not of the form name or name<parameters>

target triple = "amdgcn-amd-amdhsa"
