# Chooses the LLVM to build against, and sets AmdgpuRs_LLVM_CONFIG, _VERSION, _MAJOR and _BINDIR.

set(AMDGPU_RS_LLVM_CONFIG "$ENV{LLVM_CONFIG}" CACHE STRING
  "The llvm-config to build against; if empty, the HIP compiler's, or else the newest")

unset(chosen)
set(oldest 19)
set(newest 22)
set(wanted_compiler "${CMAKE_HIP_COMPILER}")
if(NOT wanted_compiler AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"
    AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL ${oldest})
  set(wanted_compiler "${CMAKE_CXX_COMPILER}")
endif()

set(candidates "${AMDGPU_RS_LLVM_CONFIG}")
if(NOT candidates)
  if(wanted_compiler)
    file(REAL_PATH "${wanted_compiler}" wanted_compiler)
    get_filename_component(beside "${wanted_compiler}" DIRECTORY)
    list(APPEND candidates "${beside}/llvm-config")
  endif()
  foreach(major RANGE ${newest} ${oldest} -1)
    list(APPEND candidates /usr/lib/llvm-${major}/bin/llvm-config llvm-config-${major})
  endforeach()
  list(APPEND candidates llvm-config)
endif()

foreach(AmdgpuRs_LLVM_CONFIG IN LISTS candidates)
  execute_process(COMMAND "${AmdgpuRs_LLVM_CONFIG}" --version --bindir --includedir
    OUTPUT_VARIABLE answer ERROR_QUIET)
  if(answer MATCHES "^(([0-9]+)[^\n]*)\n([^\n]*)\n([^\n]*)")
    set(AmdgpuRs_LLVM_VERSION "${CMAKE_MATCH_1}")
    set(AmdgpuRs_LLVM_MAJOR "${CMAKE_MATCH_2}")
    set(AmdgpuRs_LLVM_BINDIR "${CMAKE_MATCH_3}")
    if(CMAKE_MATCH_2 GREATER_EQUAL oldest AND CMAKE_MATCH_2 LESS_EQUAL newest
        AND EXISTS "${CMAKE_MATCH_4}/llvm/IR/Module.h")
      set(chosen "${AmdgpuRs_LLVM_CONFIG}")
      break()
    endif()
  endif()
endforeach()

if(NOT chosen)
  list(JOIN candidates ", " tried)
  message(FATAL_ERROR "amdgpu-rs needs LLVM ${oldest} to ${newest} with its headers, and found none at: ${tried}. "
    "Install one (on Debian: apt-get install llvm-${newest}-dev), or set AMDGPU_RS_LLVM_CONFIG to the llvm-config "
    "of your compiler.")
endif()
set(AmdgpuRs_LLVM_CONFIG "${chosen}")
message(STATUS "amdgpu-rs: building for LLVM ${AmdgpuRs_LLVM_VERSION} (${chosen})")
