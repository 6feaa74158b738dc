# A code object whose parts are compiled in parallel.
#
# Every step runs in the target's work folder and gives opt plain relative names, because LLVM's
# parser of -passes ends a path at a comma or a parenthesis.

# Finds one of LLVM's tools, beside the HIP compiler or else where the plugin's LLVM has them.
function(_amdgpu_rs_find_tool result name)
  get_target_property(folders AmdgpuRs::Plugin AMDGPU_RS_LLVM_BINDIR)
  if(CMAKE_HIP_COMPILER_ID STREQUAL "Clang")
    _amdgpu_rs_require_major("${CMAKE_HIP_COMPILER}" "${CMAKE_HIP_COMPILER_VERSION}")
    file(REAL_PATH "${CMAKE_HIP_COMPILER}" compiler)
    get_filename_component(beside "${compiler}" DIRECTORY)
    list(PREPEND folders "${beside}")
  endif()
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/${name}")
      set(${result} "${folder}/${name}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "amdgpu-rs needs LLVM's ${name} to build a code object, and found none in: ${folders}")
endfunction()

# Text that a custom command takes as one argument.
function(_amdgpu_rs_command_word result text)
  string(REPLACE ";" "$<SEMICOLON>" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# The next three read the variables of amdgpu_rs_add_code_object.

# Sets `modules` to one bitcode file for each source.
function(_amdgpu_rs_compile_sources)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_HIP_FLAGS}")
  list(LENGTH arg_SOURCES count)
  if(count GREATER 1)
    list(APPEND flags -fgpu-rdc)
  endif()
  set(modules "")
  foreach(source IN LISTS arg_SOURCES)
    get_filename_component(source "${source}" ABSOLUTE)
    if(source MATCHES "\\.(bc|ll)$")
      list(APPEND modules "${source}")
      continue()
    endif()
    list(LENGTH modules index)
    set(module "${work}/source${index}.bc")
    add_custom_command(OUTPUT "${module}"
      COMMAND "${clang}" -x hip "--offload-arch=${arg_ARCHITECTURE}" --cuda-device-only --no-gpu-bundle-output
        ${flags} -O${arg_OPTIMIZATION} ${arg_COMPILE_OPTIONS} -emit-llvm
        # The driver ignores -MF when it compiles for the device alone.
        -Xclang=-dependency-file "-Xclang=${module}.d" -Xclang=-MT -Xclang=${name}.parts/source${index}.bc
        -Xclang=-sys-header-deps -c "${source}" -o "${module}"
      DEPENDS "${source}"
      DEPFILE "${module}.d"
      COMMENT "Compiling ${source} to bitcode"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND modules "${module}")
  endforeach()
  set(modules "${modules}" PARENT_SCOPE)
endfunction()

# Sets `module` to the whole program, which is ready to split.
function(_amdgpu_rs_prepare_module)
  set(module "${work}/module.bc")
  list(LENGTH modules count)
  if(count GREATER 1)
    _amdgpu_rs_command_word(variable "AMDGPU_RS_PASSES=${arg_PASSES}")
    set(command "${CMAKE_COMMAND}" -E env "${variable}" "${lld}" -m elf64_amdgpu --no-undefined -shared
      --lto-emit-llvm "--load-pass-plugin=${plugin}" -plugin-opt=-amdgpu-internalize-symbols
      -plugin-opt=mcpu=${cpu} -plugin-opt=O${arg_OPTIMIZATION} "-plugin-opt=-mattr=${features}")
  else()
    _amdgpu_rs_command_word(passes "-passes=${arg_PASSES}")
    set(command ${run_opt} "${passes}")
  endif()
  add_custom_command(OUTPUT "${module}"
    COMMAND ${command} ${modules} -o "${module}"
    DEPENDS ${modules} "${plugin}" AmdgpuRs::Plugin
    WORKING_DIRECTORY "${work}"
    COMMENT "Lowering LDS in ${name}"
    VERBATIM)
  set(module "${module}" PARENT_SCOPE)
endfunction()

# Sets `objects` to one object file for each part.
function(_amdgpu_rs_compile_parts)
  math(EXPR last "${arg_PARTS} - 1")
  set(parts "")
  set(objects "")
  foreach(index RANGE ${last})
    set(part "${work}/part${index}")
    list(APPEND parts "${part}")
    list(APPEND objects "${part}.o")
    # ccache and distcc take no bitcode, but treat a .i file as finished text, and do not read
    # --language. A part that has not changed keeps its date, and is not compiled again.
    add_custom_command(OUTPUT "${part}.i"
      COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${part}" "${part}.i"
      DEPENDS "${part}"
      COMMENT "Checking part ${index} of ${name} for changes"
      VERBATIM)
    add_custom_command(OUTPUT "${part}.o"
      COMMAND ${arg_LAUNCHER} "${clang}" --target=amdgcn-amd-amdhsa "-mcpu=${arg_ARCHITECTURE}" -nogpulib
        -O${arg_OPTIMIZATION} -Xclang=-disable-llvm-passes -Wno-override-module ${arg_CODEGEN_OPTIONS}
        --language=ir -c "part${index}.i" -o "part${index}.o"
      DEPENDS "${part}.i"
      WORKING_DIRECTORY "${work}"
      COMMENT "Compiling part ${index} of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
  endforeach()
  set(parameters "parts=${arg_PARTS};out=part;manifest=manifest.json")
  if(arg_GROUPING STREQUAL "stable")
    string(APPEND parameters ";stable")
  endif()
  _amdgpu_rs_command_word(passes "-passes=amdgpu-split-module<${parameters}>")
  add_custom_command(OUTPUT ${parts} "${work}/manifest.json"
    COMMAND ${run_opt} "${passes}" -disable-output "${module}"
    DEPENDS "${module}" "${plugin}"
    WORKING_DIRECTORY "${work}"
    COMMENT "Splitting ${name} into ${arg_PARTS}"
    VERBATIM)
  set(objects "${objects}" PARENT_SCOPE)
endfunction()

# amdgpu_rs_add_code_object(<name> SOURCES <file>... [ARCHITECTURE <gpu>] [PARTS <count>] [OUTPUT <file>]
#                           [OPTIMIZATION <0-3>] [PASSES <text>] [COMPILE_OPTIONS <flag>...]
#                           [CODEGEN_OPTIONS <flag>...] [LAUNCHER <word>...] [GROUPING stable|balanced])
function(amdgpu_rs_add_code_object name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ARCHITECTURE;PARTS;OUTPUT;OPTIMIZATION;PASSES;GROUPING"
    "SOURCES;COMPILE_OPTIONS;CODEGEN_OPTIONS;LAUNCHER")
  _amdgpu_rs_reject_leftovers(amdgpu_rs_add_code_object)
  set(default_ARCHITECTURE "${CMAKE_HIP_ARCHITECTURES}")
  set(default_PARTS 8)
  set(default_GROUPING stable)
  set(default_OUTPUT "${name}.hsaco")
  set(default_OPTIMIZATION 3)
  set(default_LAUNCHER "${CMAKE_HIP_COMPILER_LAUNCHER}")
  foreach(key ARCHITECTURE PARTS GROUPING OUTPUT OPTIMIZATION LAUNCHER)
    if(NOT DEFINED arg_${key})
      set(arg_${key} "${default_${key}}")
    endif()
  endforeach()
  if(NOT arg_PASSES)
    set(arg_PASSES amdgpu-lower-module-lds)
  elseif(NOT arg_PASSES MATCHES "amdgpu-lower-module-lds")
    string(PREPEND arg_PASSES "amdgpu-lower-module-lds,")
  endif()
  if(NOT arg_SOURCES)
    message(FATAL_ERROR "amdgpu_rs_add_code_object: '${name}' needs SOURCES.")
  elseif(NOT arg_PARTS MATCHES "^[1-9][0-9]*$")
    message(FATAL_ERROR "amdgpu_rs_add_code_object: PARTS takes a number from 1 up, not '${arg_PARTS}'.")
  elseif(NOT arg_GROUPING MATCHES "^(stable|balanced)$")
    message(FATAL_ERROR "amdgpu_rs_add_code_object: GROUPING takes stable or balanced, not '${arg_GROUPING}'.")
  elseif(NOT arg_OPTIMIZATION MATCHES "^[0-3]$")
    message(FATAL_ERROR "amdgpu_rs_add_code_object: OPTIMIZATION takes 0 to 3, not '${arg_OPTIMIZATION}'.")
  elseif(NOT arg_ARCHITECTURE MATCHES "^(gfx[-a-z0-9]+)((:[a-z]+[-+])*)$")
    message(FATAL_ERROR "amdgpu_rs_add_code_object: a code object is for one GPU, but '${name}' has "
      "'${arg_ARCHITECTURE}'. Give one, as in ARCHITECTURE gfx90a.")
  endif()
  set(cpu "${CMAKE_MATCH_1}")
  string(REGEX REPLACE ":([a-z]+)([-+])" ",\\2\\1" features "${CMAKE_MATCH_2}")
  string(REGEX REPLACE "^," "" features "${features}")

  _amdgpu_rs_find_tool(clang clang)
  _amdgpu_rs_find_tool(lld ld.lld)
  _amdgpu_rs_find_tool(opt opt)
  get_target_property(plugin AmdgpuRs::Plugin IMPORTED_LOCATION)
  set(run_opt "${opt}" "-load-pass-plugin=${plugin}" -mcpu=${cpu} "-mattr=${features}")
  set(work "${CMAKE_CURRENT_BINARY_DIR}/${name}.parts")
  get_filename_component(output "${arg_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(output_folder "${output}" DIRECTORY)
  file(MAKE_DIRECTORY "${work}" "${output_folder}")

  _amdgpu_rs_compile_sources()
  _amdgpu_rs_prepare_module()
  _amdgpu_rs_compile_parts()
  add_custom_command(OUTPUT "${output}"
    COMMAND "${lld}" --no-undefined -shared ${objects} -o "${output}"
    DEPENDS ${objects}
    COMMENT "Linking code object ${name}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${output}")
  add_dependencies(${name} AmdgpuRs::Plugin)
  set_target_properties(${name} PROPERTIES
    AMDGPU_RS_CODE_OBJECT "${output}" AMDGPU_RS_MODULE "${module}" AMDGPU_RS_OPT "${run_opt}")
endfunction()

# A step of its own, which runs beside the compiles of the parts.
function(_amdgpu_rs_report_on_code_object target folder limits baseline config)
  get_target_property(module ${target} AMDGPU_RS_MODULE)
  get_target_property(run_opt ${target} AMDGPU_RS_OPT)
  get_target_property(owner ${target} SOURCE_DIR)
  if(NOT owner STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "amdgpu_rs_add_report: call it in the folder that adds the code object '${target}'.")
  endif()
  get_filename_component(work "${module}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${folder}" "${work}/reports" SYMBOLIC)
  if(baseline)
    get_filename_component(baseline "${baseline}/report.json" ABSOLUTE)
    file(CREATE_LINK "${baseline}" "${work}/baseline.json" SYMBOLIC)
    string(APPEND limits ";baseline=baseline.json")
  endif()
  if(config)
    file(CREATE_LINK "${config}" "${work}/settings.toml" SYMBOLIC)
    string(APPEND limits ";config=settings.toml")
  endif()
  _amdgpu_rs_command_word(passes
    "-passes=amdgpu-resource-usage<json=reports/report.json;html=reports/report.html${limits}>")
  # A broken budget still leaves a report, so only a stamp can stand for success.
  add_custom_command(OUTPUT "${work}/reported"
    COMMAND ${run_opt} "${passes}" -disable-output "${module}"
    COMMAND "${CMAKE_COMMAND}" -E touch reported
    BYPRODUCTS "${folder}/report.json" "${folder}/report.html"
    DEPENDS "${module}" ${baseline} ${config}
    WORKING_DIRECTORY "${work}"
    COMMENT "Reporting on ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE "${work}/reported")
endfunction()
