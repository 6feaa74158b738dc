; LLVM 22 loses part of a web of cycles, and LLVM 19 does not.
; REQUIRES: llvm-22+

; RUN: %usage -passes='amdgpu-resource-usage<json=%t.json>' -disable-output %S/cycles.ll
; RUN: %assert %t.json %s BEFORE
; BEFORE: from_list.declared.vgprs < 110 and from_list.occupancy.waves > from_list.occupancy.needed_waves == 4

; RUN: %usage -passes='amdgpu-resource-usage<annotate;json=%t.json>' -pass-remarks=amdgpu-resource-usage -S %S/cycles.ll -o %t.ll 2> %t.log
; RUN: %assert %t.json %s
; ASSERT: all(k.declared.vgprs == 110 and "too_few_registers" not in kinds(k) for k in (from_list, from_pair, from_value))

; RUN: FileCheck %s < %t.ll
; CHECK-LABEL: @from_value()
; CHECK-NEXT:    call void @value()
; CHECK-LABEL: @from_list()
; CHECK-NEXT:    call void asm sideeffect "", "~{v109}{{.*}}"()

; RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not='VGPRs but needs' < %t.log
; REMARK: remark: {{.*}} from_list now declares the registers of its callees: v109

; RUN: %llc %t.ll -o - | FileCheck %s --check-prefix=CODE
; CODE: .name: from_list
; CODE: .vgpr_count:
; CODE-SAME: 110
