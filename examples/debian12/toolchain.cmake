# CMake's HIP language with Debian 12's packages. A ROCm install needs none of this.

set(CMAKE_HIP_COMPILER /usr/lib/llvm-22/bin/clang++ CACHE FILEPATH "The HIP compiler")
set(CMAKE_HIP_ARCHITECTURES gfx90a CACHE STRING "The GPUs to compile for")
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_CURRENT_LIST_DIR}")

# Not --config, since CMake cannot identify a compiler whose flags hold a path with a space.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/hip.cfg" debian_hip_flags REGEX "^-")
list(JOIN debian_hip_flags " " debian_hip_flags)
set(CMAKE_HIP_FLAGS "--start-no-unused-arguments ${debian_hip_flags} --end-no-unused-arguments"
  CACHE STRING "Flags of every HIP compile")
