# The package's targets. Needs AmdgpuRs_PLUGIN, AmdgpuRs_LLVM_VERSION and AmdgpuRs_LLVM_BINDIR.

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "AmdgpuRs needs CMake 3.21 or later, the first with HIP support.")
endif()
if(TARGET AmdgpuRs::HIP)
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Properties, unlike variables, reach a function that is called from any folder.
add_library(AmdgpuRs::Plugin MODULE IMPORTED GLOBAL)
set_target_properties(AmdgpuRs::Plugin PROPERTIES
  IMPORTED_LOCATION "${AmdgpuRs_PLUGIN}"
  AMDGPU_RS_LLVM_VERSION "${AmdgpuRs_LLVM_VERSION}"
  AMDGPU_RS_LLVM_BINDIR "${AmdgpuRs_LLVM_BINDIR}")

set(AMDGPU_RS_CACHE "" CACHE STRING
  "Compile kernels in parallel and from a cache: a folder for it, or ON for one in the build folder")
option(AMDGPU_RS_LAUNCHER "Compile and link the targets that link AmdgpuRs::HIP through the amdgpu-rs command" OFF)

# One word of a SHELL: option inside a generator expression.
function(_amdgpu_rs_option_text result text)
  string(REGEX REPLACE "([\"\\])" "\\\\\\1" text "${text}")
  string(REPLACE ">" "$<ANGLE-R>" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(_amdgpu_rs_define_hip_target)
  # Which step generates code depends on -fgpu-rdc and on clang's offload driver, so both steps get
  # all flags, and clang is told not to mind the idle ones.
  _amdgpu_rs_option_text(plugin "${AmdgpuRs_PLUGIN}")
  set(flags "\"-fpass-plugin=${plugin}\" -Xoffload-linker \"--load-pass-plugin=${plugin}\"")
  # If the plugin is replaced, these two tell a compiler cache and the build tool.
  string(APPEND flags " \"-fplugin=${plugin}\" \"-Xclang=-fdepfile-entry=${plugin}\"")
  if(_amdgpu_rs_plugin_hash)
    string(APPEND flags " -DAMDGPU_RS_PLUGIN_HASH=${_amdgpu_rs_plugin_hash}")
  endif()
  if(AMDGPU_RS_CACHE)
    string(TOUPPER "${AMDGPU_RS_CACHE}" word)
    if(word MATCHES "^(1|ON|YES|TRUE|Y)$")
      set(AMDGPU_RS_CACHE amdgpu-rs-cache)
    endif()
    get_filename_component(folder "${AMDGPU_RS_CACHE}" ABSOLUTE BASE_DIR "${CMAKE_BINARY_DIR}")
    _amdgpu_rs_option_text(folder "${folder}")
    string(APPEND flags " \"-fplugin-arg-amdgpu-rs-cache=${folder}\"")
  elseif(AMDGPU_RS_LAUNCHER AND NOT AMDGPU_RS_CACHE STREQUAL "")
    # The launcher's cache is on unless it is told otherwise.
    string(APPEND flags " -fplugin-arg-amdgpu-rs-cache=OFF")
  endif()
  set(flags "SHELL:--start-no-unused-arguments ${flags} --end-no-unused-arguments")
  # Projects from before CMake's HIP language compile HIP as C++.
  set(no_hip "$<STREQUAL:$<HIP_COMPILER_ID>,>")
  add_library(AmdgpuRs::HIP INTERFACE IMPORTED GLOBAL)
  target_compile_options(AmdgpuRs::HIP INTERFACE
    "$<$<OR:$<COMPILE_LANGUAGE:HIP>,$<AND:${no_hip},$<COMPILE_LANG_AND_ID:CXX,Clang>>>:${flags}>")
  target_link_options(AmdgpuRs::HIP INTERFACE
    "$<$<OR:$<LINK_LANGUAGE:HIP>,$<AND:${no_hip},$<LINK_LANG_AND_ID:CXX,Clang>>>:${flags}>")
endfunction()

function(_amdgpu_rs_require_major compiler version)
  get_target_property(built_for AmdgpuRs::Plugin AMDGPU_RS_LLVM_VERSION)
  string(REGEX MATCH "^[0-9]+" needed "${built_for}")
  if(NOT version MATCHES "^${needed}\\.")
    message(FATAL_ERROR "amdgpu-rs was built for LLVM ${built_for}, but ${compiler} is version ${version}. Use a "
      "clang ${needed}, or build amdgpu-rs with AMDGPU_RS_LLVM_CONFIG set to this compiler's llvm-config.")
  endif()
endfunction()

# The command comes before the target's own launchers, so that ccache knows of the plugin.
function(_amdgpu_rs_use_launcher target language)
  _amdgpu_rs_find_command(command)
  get_property(launchers TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
  set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER "${command}" ${launchers})
  # Older CMakes have no launcher for the links of HIP alone.
  get_property(rule TARGET ${target} PROPERTY RULE_LAUNCH_LINK)
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "${rule} \"${command}\"")
endfunction()

# Checks the compiler of each target under `folder` that links AmdgpuRs::HIP, and gives it the launcher.
function(_amdgpu_rs_check_users folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(private ${target} LINK_LIBRARIES)
    get_target_property(public ${target} INTERFACE_LINK_LIBRARIES)
    if(NOT "${private};${public}" MATCHES "AmdgpuRs::HIP")
      continue()
    endif()
    foreach(language HIP CXX)
      get_directory_property(compiler DIRECTORY "${folder}" DEFINITION CMAKE_${language}_COMPILER)
      get_directory_property(id DIRECTORY "${folder}" DEFINITION CMAKE_${language}_COMPILER_ID)
      get_directory_property(version DIRECTORY "${folder}" DEFINITION CMAKE_${language}_COMPILER_VERSION)
      if(id)
        set(found_language ${language})
        break()
      endif()
    endforeach()
    get_target_property(type ${target} TYPE)
    if(id STREQUAL "Clang")
      _amdgpu_rs_require_major("${compiler}" "${version}")
      if(AMDGPU_RS_LAUNCHER AND NOT type STREQUAL "INTERFACE_LIBRARY")
        _amdgpu_rs_use_launcher(${target} ${found_language})
      endif()
    elseif(NOT type STREQUAL "INTERFACE_LIBRARY")
      message(FATAL_ERROR "Target '${target}' links AmdgpuRs::HIP, but clang does not compile its HIP code. "
        "Call enable_language(HIP), or make clang the C++ compiler.")
    endif()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _amdgpu_rs_check_users("${child}")
  endforeach()
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/AmdgpuRsPasses.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AmdgpuRsCodeObject.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/AmdgpuRsBuildReport.cmake")

_amdgpu_rs_define_hip_target()
if(CMAKE_HIP_COMPILER_ID STREQUAL "Clang")
  _amdgpu_rs_require_major("${CMAKE_HIP_COMPILER}" "${CMAKE_HIP_COMPILER_VERSION}")
endif()
# The project may enable its languages later.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _amdgpu_rs_check_users "${CMAKE_SOURCE_DIR}")

cmake_policy(POP)
