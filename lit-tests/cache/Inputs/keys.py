"""In KERNEL, `<a|b>` is a choice that must change the key."""

import re
import shutil
from pathlib import Path

from cached import HEADER, compile, hip
from llvm_tools import PLUGIN

KERNEL = r"""
%pair = type <{ i32, i64 }|<{ i32, i64 }>>
@constant = internal addrspace(4) constant [2 x <i32|i16>] [<$1|$1> <1|2>, <$1|$1> 5], align <4|8>
@outside = external <protected|hidden> addrspace(1) global i32
@lds = internal addrspace(3) global [<8|9> x i32] poison
declare <|fastcc> void @far(i32 <|inreg>) <|nounwind>
define internal float @near(float %x, ptr addrspace(5) byval(<%pair|[4 x i32]>) %by) noinline {
  %y = fadd <|fast> float %x, <1.0|2.0>
  %z = fcmp <olt|ole> float %y, %x
  %w = select i1 %z, float <%x, float %y|%y, float %x>
  ret float %w
}
define amdgpu_kernel void @k(ptr addrspace(1) <|noalias> %<out|named>, i32 %n) "amdgpu-flat-work-group-size"="1,<64|128>" {
entry:
  %slot = alloca <[8 x i32]|[9 x i32]>, align 8, addrspace(5)
  %at = getelementptr <|inbounds> <i32|i64>, ptr addrspace(1) %$OUT, i32 %n
  %a = load <|volatile> i32, ptr addrspace(1) %at, align <4|8>, !range !0
  %b = <add|sub> <|nsw> i32 %a, %n
  %old = atomicrmw <add|max> ptr addrspace(1) @outside, i32 %b syncscope("<agent|workgroup>") <monotonic|seq_cst>
  %swapped = cmpxchg <|weak> ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @lds, i32 <1|2>), i32 %a, i32 %b monotonic <monotonic|acquire>
  %field = extractvalue { i32, i1 } %swapped, 0
  %two = insertvalue [2 x i32] zeroinitializer, i32 %field, <0|1>
  store [2 x i32] %two, ptr addrspace(1) %at<|, !nontemporal !1>
  %lanes = load [[2 x i32]], ptr addrspace(4) @constant
  %mixed = shufflevector [[2 x i32]] %lanes, [[2 x i32]] poison, [[2 x i32]] [[i32 <0|1>, i32 1]]
  store [[2 x i32]] %mixed, ptr addrspace(1) %$OUT
  fence syncscope("<agent|wavefront>") release
  switch i32 %old, label %done [ i32 <3|4>, label %more ]
more:
  call void asm <sideeffect|sideeffect alignstack> "s_nop <0|1>", "~{v<1|2>}"()
  call void @llvm.assume(i1 true) ["<align|dereferenceable>"(ptr addrspace(1) %at, i64 4)]
  <|tail> call $CC void @far(i32 %b) <|cold>
  %r = call float @near(float 3.0, ptr addrspace(5) byval($BY) %slot)
  br label %done
done:
  %last = phi float [ 0.0, <%entry|%more> ], [ 1.0, $OTHER ]
  store float %last, ptr addrspace(1) %at
  ret void
  <|uselistorder i32 %n, { 1, 0 }>
}
!0 = !{i32 0, i32 <100|200>}
!1 = !{i32 1}
!llvm.module.flags = !{!2}
!2 = !{i32 1, !"amdhsa_code_object_version", i32 <500|400>}
module asm "<|.set delay, 1>"
""".replace("<$1|$1>", "$TYPE")
CHOICE = re.compile(r"<([^<>|]*)\|((?:[^<>|]|<\{.*?\}>)*)>")


def variant(chosen):
    numbers = iter(range(100))
    text = CHOICE.sub(lambda choice: choice[2 if next(numbers) == chosen else 1], KERNEL)
    followers = {
        "$OUT": "named" if "%named" in text else "out",
        "$TYPE": "i16" if "x i16]" in text else "i32",
        "$CC": "fastcc" if "fastcc" in text else "",
        "$BY": "%pair" if "byval(%pair)" in text else "[4 x i32]",
        "$OTHER": "%more" if "0.0, %entry" in text else "%entry",
        "[[": "<",
        "]]": ">",
    }
    for mark, replacement in followers.items():
        text = text.replace(mark, replacement)
    return HEADER + text


def check_differences():
    plain = variant(None)
    assert compile(plain).counts == (0, 2)
    assert compile(plain).counts == (2, 0)
    for number, choice in enumerate(CHOICE.finditer(KERNEL)):
        assert compile(variant(number)).misses > 0, choice[0]
    flags = ["-O1", "-Os", "-mcpu=gfx942", "-fno-unroll-loops", "-fno-slp-vectorize", "-ffunction-sections"]
    for flag in [*flags, "-mllvm=-unroll-count=3", "-Xclang=-fno-signed-char", "-Rpass=inline|amdgpu-rs-cache"]:
        assert compile(plain, flag).counts == (0, 2), flag
    assert compile(plain, PASSES="amdgpu-lower-module-lds<strategy=table>").counts == (0, 2)
    copy = Path(shutil.copy(PLUGIN, "moved.so")).absolute()
    assert compile(plain, plugin=copy).counts == (2, 0)
    with copy.open("ab") as file:
        file.write(b"\0")
    assert compile(plain, plugin=copy).counts == (0, 2)
    copy.unlink()


def check_samenesses():
    first = 'template <int> struct S { int a; }; KERNEL a(S<1> *p, const char **s) { p[1].a = 1; *s = "a"; }\n'
    second = """template <int> struct T { int a, b; };
        static DEVICE int next(int *p) { return __scoped_atomic_fetch_add(p, 1, 0, __MEMORY_SCOPE_WRKGRP); }
        KERNEL b(T<2> *p, const char **s) { p[1].b = next(&p->a); *s = "b"; asm volatile("s_nop 0"); }\n"""
    third = 'template <int> struct T; KERNEL c(int *p) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }\n'
    assert hip(first + second, remarks=False).errors == ""
    assert hip(second + first).counts == (3, 0)
    assert hip("\n\n// lines\n" + third + first + second).counts == (3, 1)
    assert hip(first + second, "-DUNUSED", "-Iunused", "-Wall").counts == (3, 0)
    assert hip(first + second, "-cuid=other").counts == (2, 1)
    named = (
        HEADER
        + "%{0} = type {{ i32 }}\ndefine amdgpu_kernel void @k(ptr %p) {{\nstore %{0} {{ i32 1 }}, ptr %p\nret void\n}}"
    )
    compile(named.format("s.1"))
    assert compile(named.format("s.22")).misses == 0


check_differences()
check_samenesses()
