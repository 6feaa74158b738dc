"""One kernel for each rule: it fills @a, runs the code under test, and fills @b."""

from llvm_tools import opt
from lowered import kernel_sizes

SYNC = "call void @sync()"
BARE = "call void @llvm.amdgcn.s.barrier()"
A = "ptr addrspace(3) @a"

PRELUDE = f"""
target triple = "amdgcn-amd-amdhsa"
@a = internal addrspace(3) global [256 x i32] poison
@b = internal addrspace(3) global [256 x i32] poison
@hooks = internal constant [2 x ptr] [ptr @idle, ptr @touch_a]
@syncs = internal constant [2 x ptr] [ptr @idle, ptr @sync]
declare void @plain_outside() nocallback
declare void @convergent_outside() nocallback convergent
define internal void @idle() {{ ret void }}
define internal void @touch_a() {{ store i32 0, {A} ret void }}
define internal void @let_go() {{ fence syncscope("agent") seq_cst ret void }}
define internal void @sync() convergent {{ call void @let_go() {BARE} call void @let_go() ret void }}
define internal ptr @same(ptr %p) {{ ret ptr %p }}
define internal void @keep(ptr %p, ptr addrspace(1) %in) {{ store ptr %p, ptr addrspace(1) %in ret void }}
define internal void @claim(ptr addrspace(3) noalias %p) convergent {{ store i32 0, ptr addrspace(3) %p {SYNC} ret void }}
define internal void @lend(ptr addrspace(3) %p) convergent {{ store i32 0, ptr addrspace(3) %p {SYNC} ret void }}
define internal void @lanes(<2 x ptr addrspace(3)> %v) {{
  %p = extractelement <2 x ptr addrspace(3)> %v, i32 1 store i32 0, ptr addrspace(3) %p ret void }}
define internal i32 @group() {{ %id = call i32 @llvm.amdgcn.workgroup.id.x() ret i32 %id }}
define weak void @replaceable() {{ call void @touch_a() ret void }}
define internal void @recurse() {{ call void @touch_a() call void @recurse() ret void }}
define internal void @rounds(i32 %n) convergent {{
entry: br label %loop
loop: %i = phi i32 [0, %entry], [%next, %loop] {SYNC}
  %next = add i32 %i, 1 %more = icmp ult i32 %next, %n br i1 %more, label %loop, label %done
done: ret void }}
"""


def rounds(count):
    return f"%count = {count} call void @rounds(i32 %count)"


def fenced(release, acquire):
    return f"fence {release} {BARE} fence {acquire}"


def asm(text):
    return f'call void asm sideeffect "{text}", ""() {SYNC}'


def table_call(table):
    return f"%slot = getelementptr ptr, ptr @{table}, i32 %n %f = load ptr, ptr %slot call void %f() {SYNC}"


GROUP = 'syncscope("workgroup")'
FLAT_A = f"ptr addrspacecast ({A} to ptr)"
SHARED = {
    "fences in callees": SYNC,
    "fences tagged local": fenced(f'{GROUP} release, !mmra !{{!"amdgpu-as", !"local"}}', f"{GROUP} acquire"),
    "count from an argument": "call void @rounds(i32 %n)",
    "count from the group's id": rounds("call i32 @group()"),
    "count from constant memory": rounds("load i32, ptr addrspace(4) %constants"),
    "count from an unwritten buffer": rounds("load i32, ptr addrspace(1) %input"),
    "pointer returned": f"%p = call ptr @same({FLAT_A}) store i32 0, ptr %p {SYNC}",
    "compared with itself": f"%p = getelementptr i32, {A}, i32 %n %c = icmp ult {A}, %p {SYNC}",
    "harmless assembly": asm("v_nop\\0AS_NOP 0"),
    "outside code without barriers": f"call void @plain_outside() {SYNC}",
}
APART = {
    "wave's fences": fenced('syncscope("wavefront") release', 'syncscope("wavefront") acquire'),
    "no acquire": fenced(f"{GROUP} release", f"{GROUP} release"),
    "no release": fenced(f"{GROUP} acquire", f"{GROUP} acquire"),
    "fences tagged global": fenced(f'{GROUP} release, !mmra !{{!"amdgpu-as", !"global"}}', f"{GROUP} acquire"),
    "count from the thread's id": rounds("add i32 %thread, 1"),
    "count from a lane": rounds("call i32 @llvm.amdgcn.readfirstlane.i32(i32 %thread)"),
    "count from written memory": rounds("load i32, ptr addrspace(1) %out"),
    "count chosen by a thread's branch": "br i1 %low, label %x, label %y x: br label %z y: br label %z z: "
    + rounds("phi i32 [1, %x], [2, %y]"),
    "some threads leave": f"br i1 %low, label %x, label %y x: ret void y: {SYNC}",
    "barrier on one path": f"%c = icmp eq i32 %n, 0 br i1 %c, label %x, label %y x: {SYNC} br label %y y:",
    "pointer returned and used late": f"%p = call ptr @same({FLAT_A}) {SYNC} store i32 0, ptr %p",
    "pointer kept by a callee": f"call void @keep({FLAT_A}, ptr addrspace(1) %out) {SYNC}",
    "address as a number": f"store i32 ptrtoint ({A} to i32), ptr addrspace(1) %out {SYNC}",
    "compared with the other": f"%p = getelementptr i32, {A}, i32 %n %c = icmp eq ptr addrspace(3) @b, %p {SYNC}",
    "noalias at the call": "call void @lend(ptr addrspace(3) noalias @a)",
    "vector of pointers": f"%v = getelementptr i32, {A}, <2 x i32> zeroinitializer {SYNC} call void @lanes(<2 x ptr addrspace(3)> %v)",
    "noalias across a barrier": f"call void @claim({A})",
    "asynchronous load": f"call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %out, {A}, i32 4, i32 0, i32 0) {SYNC}",
    "assembly operand": f'call void asm sideeffect "", "v"({A}) {SYNC}',
    "assembly with LDS": asm("v_nop\\0Ads_write_b32 v0, v1"),
    "outside code that may sync": f"call void @convergent_outside() {SYNC}",
    "behind a pointer call": table_call("hooks"),
    "barrier behind a pointer call": table_call("syncs"),
    "behind recursion": f"call void @recurse() {SYNC}",
    "behind a weak function": f"call void @replaceable() {SYNC}",
    "signal without a wait": f"call void @llvm.amdgcn.s.barrier.signal(i32 -1) {SYNC}",
    "another barrier's number": f"call void @llvm.amdgcn.s.barrier.wait(i16 1) {SYNC}",
}

rules = list((SHARED | APART).items())
ir = PRELUDE
for index, (_, code) in enumerate(rules):
    ir += f"""
define amdgpu_kernel void @k{index}(i32 %n, ptr addrspace(1) %out, ptr addrspace(1) noalias readonly %input,
                                    ptr addrspace(4) %constants) {{
  %thread = call i32 @llvm.amdgcn.workitem.id.x() %low = icmp ult i32 %thread, 64
  store i32 1, {A} {code} store i32 2, ptr addrspace(3) @b ret void }}"""
sizes = kernel_sizes(opt("amdgpu-lower-module-lds<overlay>", "-S", stdin=ir))
wrong = [name for index, (name, _) in enumerate(rules) if sizes[f"k{index}"] != (1024 if name in SHARED else 2048)]
assert not wrong, wrong
