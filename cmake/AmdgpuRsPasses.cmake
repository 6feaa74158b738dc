# Pass parameters, reports and budgets for one target.

function(_amdgpu_rs_reject_leftovers caller)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: no value after ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
endfunction()

function(_amdgpu_rs_shell_word result text)
  string(REPLACE "'" "'\\''" text "${text}")
  set(${result} "'${text}'" PARENT_SCOPE)
endfunction()

# Writes a script that runs `prelude`, and then its arguments with the plugin's variables set.
function(_amdgpu_rs_write_launcher script passes root prelude)
  _amdgpu_rs_shell_word(passes "${passes}")
  _amdgpu_rs_shell_word(root "${root}")
  file(CONFIGURE OUTPUT "${script}" @ONLY
    CONTENT "#!/bin/sh\n@prelude@export AMDGPU_RS_PASSES=@passes@ AMDGPU_RS_ROOT=@root@\nexec \"$@\"\n")
  file(CHMOD "${script}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE)
endfunction()

# Gives the target's compile and link commands their environment. It replaces any compiler launcher:
# a cache does not know these variables, and a cached or remote compile would write no report.
function(_amdgpu_rs_apply_passes target)
  get_property(passes TARGET ${target} PROPERTY AMDGPU_RS_PASSES)
  get_property(report TARGET ${target} PROPERTY AMDGPU_RS_REPORT)
  get_target_property(source_folder ${target} SOURCE_DIR)
  get_target_property(binary_folder ${target} BINARY_DIR)
  set(passes "${passes},${report}")

  set(scripts "${binary_folder}/CMakeFiles/${target}.amdgpu-rs")
  _amdgpu_rs_write_launcher("${scripts}/compile" "${passes}" "${source_folder}" "")
  # The output varies with the configuration, and RULE_LAUNCH_LINK takes no generator expression.
  set(name_the_output [[
previous=
for word; do
  if [ "$previous" = -o ]; then export AMDGPU_RS_LINK_SUBJECT="$word"; fi
  previous=$word
done
]])
  _amdgpu_rs_write_launcher("${scripts}/link" "${passes}" "${binary_folder}" "${name_the_output}")
  set(language CXX)
  if(CMAKE_HIP_COMPILER_ID)
    set(language HIP)
  endif()
  # Make does not notice a changed launcher, but does notice a changed definition.
  string(MD5 digest "${passes}")
  set_target_properties(${target} PROPERTIES
    ${language}_COMPILER_LAUNCHER "${scripts}/compile"
    RULE_LAUNCH_LINK "\"${scripts}/link\""
    AMDGPU_RS_DIGEST "${digest}")
  get_target_property(is_prepared ${target} AMDGPU_RS_PREPARED)
  if(NOT is_prepared)
    set_target_properties(${target} PROPERTIES AMDGPU_RS_PREPARED TRUE)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES AmdgpuRs::HIP)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${scripts}/link")
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_DEFINITIONS
      "$<$<COMPILE_LANGUAGE:${language}>:AMDGPU_RS_SETTINGS=$<TARGET_PROPERTY:AMDGPU_RS_DIGEST>>")
  endif()
endfunction()

function(_amdgpu_rs_require_compiled caller target)
  if(TARGET "${target}")
    get_target_property(type ${target} TYPE)
  else()
    set(type "")
  endif()
  if(NOT type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
    message(FATAL_ERROR "${caller}: '${target}' is not a target that compiles HIP sources.")
  endif()
endfunction()

# amdgpu_rs_set_passes(<target> <text>)
function(amdgpu_rs_set_passes target text)
  _amdgpu_rs_require_compiled(amdgpu_rs_set_passes "${target}")
  if(ARGC GREATER 2)
    message(FATAL_ERROR "amdgpu_rs_set_passes: put the passes in one quoted argument.")
  endif()
  set_property(TARGET ${target} PROPERTY AMDGPU_RS_PASSES "${text}")
  _amdgpu_rs_apply_passes(${target})
endfunction()

# amdgpu_rs_add_report(<target> [DIRECTORY <folder>] [BASELINE <folder>] [MAX_LDS <bytes>]
#                      [MAX_STACK <bytes>] [MAX_VGPRS <count>] [MIN_OCCUPANCY <waves>])
function(amdgpu_rs_add_report target)
  set(budgets MAX_LDS MAX_STACK MAX_VGPRS MIN_OCCUPANCY)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DIRECTORY;BASELINE;${budgets}" "")
  _amdgpu_rs_reject_leftovers(amdgpu_rs_add_report)
  if(NOT DEFINED arg_DIRECTORY)
    set(arg_DIRECTORY "${target}-reports")
  endif()
  get_filename_component(folder "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)

  set(limits "")
  foreach(budget IN LISTS budgets)
    if(DEFINED arg_${budget})
      if(NOT arg_${budget} MATCHES "^[0-9]+$")
        message(FATAL_ERROR "amdgpu_rs_add_report: ${budget} takes a whole number, not '${arg_${budget}}'.")
      endif()
      string(TOLOWER "${budget}" key)
      string(REPLACE "_" "-" key "${key}")
      string(APPEND limits ";${key}=${arg_${budget}}")
    endif()
  endforeach()

  if(TARGET "${target}")
    get_property(module TARGET ${target} PROPERTY AMDGPU_RS_MODULE)
    get_property(has_report TARGET ${target} PROPERTY AMDGPU_RS_REPORT SET)
    if(has_report)
      message(FATAL_ERROR "amdgpu_rs_add_report: '${target}' has a report already.")
    endif()
    if(module)
      set_property(TARGET ${target} PROPERTY AMDGPU_RS_REPORT TRUE)
      _amdgpu_rs_report_on_code_object(${target} "${folder}" "${limits}" "${arg_BASELINE}")
      return()
    endif()
  endif()

  _amdgpu_rs_require_compiled(amdgpu_rs_add_report "${target}")
  file(MAKE_DIRECTORY "${folder}")
  if(DEFINED arg_BASELINE)
    string(APPEND limits ";baseline=${baseline}/report.json")
  endif()
  set_property(TARGET ${target} PROPERTY AMDGPU_RS_REPORT
    "amdgpu-resource-usage<json=${folder}/report.json;html=${folder}/report.html${limits}>")
  _amdgpu_rs_apply_passes(${target})
endfunction()
