# Row statistics on the GPU, built three ways. docs/cmake.md has the commands.
cmake_minimum_required(VERSION 3.21)
project(RowStatistics LANGUAGES CXX HIP)

set(AMDGPU_RS_GIT_URL "" CACHE STRING "Where to fetch amdgpu-rs from; if empty, an installed one is used")
if(AMDGPU_RS_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(AmdgpuRs GIT_REPOSITORY "${AMDGPU_RS_GIT_URL}" GIT_TAG main SOURCE_SUBDIR cmake)
  FetchContent_MakeAvailable(AmdgpuRs)
else()
  find_package(AmdgpuRs REQUIRED)
endif()

# Plain HIP: linking one target switches the plugin on.
add_executable(statistics main.hip kernels.hip)
target_link_libraries(statistics PRIVATE AmdgpuRs::HIP)

# Relocatable device code, with a report and a budget.
add_executable(statistics_rdc main.hip kernels.hip block.hip)
target_compile_options(statistics_rdc PRIVATE -fgpu-rdc)
# In one partition, the code object has the very figures that the report checks.
target_link_options(statistics_rdc PRIVATE -fgpu-rdc "SHELL:-Xoffload-linker --lto-partitions=1")
target_link_libraries(statistics_rdc PRIVATE AmdgpuRs::HIP)
amdgpu_rs_add_report(statistics_rdc MAX_LDS 8192)

# A code object for hipModuleLoad, whose two parts are compiled in parallel.
list(GET CMAKE_HIP_ARCHITECTURES 0 gpu)
amdgpu_rs_add_code_object(kernels SOURCES kernels.hip block.hip ARCHITECTURE ${gpu} PARTS 2)
