# Builds the plugin with cargo and installs it with its CMake package. docs/cmake.md is the manual.
cmake_minimum_required(VERSION 3.21)

get_filename_component(crate "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
file(STRINGS "${crate}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(AmdgpuRs VERSION ${version} LANGUAGES NONE)

include(AmdgpuRsFindLlvm.cmake)
find_program(AMDGPU_RS_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin" DOC "The cargo that builds the plugin")
if(NOT AMDGPU_RS_CARGO)
  message(FATAL_ERROR "amdgpu-rs is built with cargo, which was not found. Install Rust, or set AMDGPU_RS_CARGO.")
endif()
set(AMDGPU_RS_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo keeps its build files")
option(AMDGPU_RS_INSTALL "Install the plugin and its CMake package" ${PROJECT_IS_TOP_LEVEL})

# The versions are in the path, so that an upgrade changes every compile command. That is what makes
# build tools and compiler caches compile again.
set(plugin_folder "amdgpu-rs-${PROJECT_VERSION}-llvm-${AmdgpuRs_LLVM_MAJOR}")
set(AmdgpuRs_PLUGIN "${PROJECT_BINARY_DIR}/${plugin_folder}/libamdgpu_rs.so")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${plugin_folder}")

add_custom_target(amdgpu_rs_build ALL
  COMMAND "${CMAKE_COMMAND}" -E env "LLVM_CONFIG=${AmdgpuRs_LLVM_CONFIG}"
    "${AMDGPU_RS_CARGO}" build --release --locked --manifest-path "${crate}/Cargo.toml"
    --target-dir "${AMDGPU_RS_CARGO_TARGET_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different
    "${AMDGPU_RS_CARGO_TARGET_DIR}/release/libamdgpu_rs.so" "${AmdgpuRs_PLUGIN}"
  BYPRODUCTS "${AmdgpuRs_PLUGIN}"
  COMMENT "Building amdgpu-rs for LLVM ${AmdgpuRs_LLVM_VERSION}"
  USES_TERMINAL VERBATIM)

if(EXISTS "${crate}/crates/cli")
  set(_amdgpu_rs_command "${AMDGPU_RS_CARGO_TARGET_DIR}/release/amdgpu-rs")
endif()
include(AmdgpuRs.cmake)
add_dependencies(AmdgpuRs::HIP amdgpu_rs_build)
add_dependencies(AmdgpuRs::Plugin amdgpu_rs_build)
if(NOT PROJECT_IS_TOP_LEVEL)
  foreach(variable PLUGIN LLVM_VERSION LLVM_MAJOR LLVM_BINDIR)
    set(AmdgpuRs_${variable} "${AmdgpuRs_${variable}}" PARENT_SCOPE)
  endforeach()
endif()

if(AMDGPU_RS_INSTALL)
  include(CMakePackageConfigHelpers)
  set(package lib/cmake/AmdgpuRs)
  configure_package_config_file(AmdgpuRsConfig.cmake.in package/AmdgpuRsConfig.cmake INSTALL_DESTINATION ${package})
  write_basic_package_version_file(package/AmdgpuRsConfigVersion.cmake
    COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  file(CREATE_LINK "${plugin_folder}/libamdgpu_rs.so" "${PROJECT_BINARY_DIR}/libamdgpu_rs.so" SYMBOLIC)
  install(FILES "${AmdgpuRs_PLUGIN}" DESTINATION "lib/${plugin_folder}")
  install(FILES "${PROJECT_BINARY_DIR}/libamdgpu_rs.so" DESTINATION lib)
  install(PROGRAMS "${AMDGPU_RS_CARGO_TARGET_DIR}/release/amdgpu-rs" DESTINATION bin OPTIONAL)
  install(FILES AmdgpuRs.cmake AmdgpuRsBuildReport.cmake AmdgpuRsCodeObject.cmake AmdgpuRsPasses.cmake
    "${PROJECT_BINARY_DIR}/package/AmdgpuRsConfig.cmake" "${PROJECT_BINARY_DIR}/package/AmdgpuRsConfigVersion.cmake"
    DESTINATION ${package})
  install(FILES "${crate}/LICENSE" DESTINATION share/doc/amdgpu-rs)
endif()
