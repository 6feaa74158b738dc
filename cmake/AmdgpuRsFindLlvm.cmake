# Chooses the LLVM to build against, and sets AmdgpuRs_LLVM_CONFIG, _VERSION, _MAJOR and _BINDIR.

set(AMDGPU_RS_LLVM_CONFIG "$ENV{LLVM_CONFIG}" CACHE STRING
  "The llvm-config to build against, or its compiler; if empty, the HIP compiler's, or else the newest")

# Projects from before CMake's HIP language have hipcc or clang as their C++ compiler.
set(compiler "${CMAKE_HIP_COMPILER}")
if(NOT compiler)
  set(compiler "${CMAKE_CXX_COMPILER}")
endif()

execute_process(COMMAND bash "${CMAKE_CURRENT_LIST_DIR}/../scripts/find-llvm" "${AMDGPU_RS_LLVM_CONFIG}" "${compiler}"
  OUTPUT_VARIABLE AmdgpuRs_LLVM_CONFIG OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE complaint
  RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "${complaint}(scripts/find-llvm: ${status})")
endif()
foreach(question version bindir)
  string(TOUPPER ${question} name)
  execute_process(COMMAND "${AmdgpuRs_LLVM_CONFIG}" --${question}
    OUTPUT_VARIABLE AmdgpuRs_LLVM_${name} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
string(REGEX MATCH "^[0-9]+" AmdgpuRs_LLVM_MAJOR "${AmdgpuRs_LLVM_VERSION}")
message(STATUS "amdgpu-rs: building for LLVM ${AmdgpuRs_LLVM_VERSION} (${AmdgpuRs_LLVM_CONFIG})")
