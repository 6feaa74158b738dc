from llvm_tools import MAJOR
from project import HIP, ROOT, WORK, Project, command, install

install()
other = 22 if MAJOR == 19 else 19
other_clang = f"/usr/lib/llvm-{other}/bin/clang++"
FIND = "find_package(AmdgpuRs REQUIRED)\n"
USE = "add_library(l k.cpp)\ntarget_link_libraries(l AmdgpuRs::HIP)\n"


def refusal(name, text, *options):
    project = Project(name, text)
    (project.source / "k.cpp").touch()
    return project.configure(*options, fails=True)


for name, text, options in [
    ("HIP first", f"project(P HIP)\n{FIND}", [*HIP, f"-DCMAKE_HIP_COMPILER={other_clang}"]),
    ("HIP later", f"project(P NONE)\n{FIND}enable_language(HIP)\n{USE}", [*HIP, f"-DCMAKE_HIP_COMPILER={other_clang}"]),
    ("C++", f"project(P CXX)\n{FIND}{USE}", [f"-DCMAKE_CXX_COMPILER={other_clang}"]),
]:
    message = refusal(name, text, *options)
    assert f"built for LLVM {MAJOR}." in message and f"{other_clang} is version {other}." in message, message

message = refusal("GCC", f"project(P CXX)\n{FIND}{USE}", "-DCMAKE_CXX_COMPILER=g++")
assert "clang does not compile its HIP code" in message, message

for index, (call, expected) in enumerate(
    [
        ("amdgpu_rs_add_code_object(o ARCHITECTURE gfx90a)", "'o' needs SOURCES"),
        ("amdgpu_rs_add_code_object(o SOURCES k.bc)", "a code object is for one GPU"),
        ("amdgpu_rs_add_code_object(o SOURCES k.bc ARCHITECTURE gfx90a PARTS 0)", "PARTS takes a number from 1 up"),
        ("amdgpu_rs_add_code_object(o SOURCES k.bc GROUPING best)", "GROUPING takes stable or balanced"),
        ("amdgpu_rs_add_code_object(o FILES k.bc)", "unknown arguments: FILES"),
        ("amdgpu_rs_add_report(o)", "'o' is not a target that compiles HIP"),
        ("amdgpu_rs_add_report(o MAX_LDS 1k)", "MAX_LDS takes a whole number"),
        ("amdgpu_rs_add_build_report(r TARGETS o MAX_BANK_WAYS 1)", "built files do not show bank conflicts"),
        ("amdgpu_rs_add_report(o MAX_LDS)", "no value after MAX_LDS"),
    ]
):
    message = refusal(f"call {index}", f"project(P NONE)\n{FIND}{call}")
    assert expected in message, message

no_llvm = ["-G", "Ninja", "-S", ROOT / "cmake", "-B", WORK / "no LLVM", "-DAMDGPU_RS_LLVM_CONFIG=/missing"]
assert "needs LLVM 19 or later with its headers, and found none at: /missing" in command("cmake", *no_llvm, fails=True)
