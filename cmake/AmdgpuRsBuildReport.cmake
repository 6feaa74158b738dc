# One report of a whole build, which the amdgpu-rs command makes from the built files.

set_property(GLOBAL PROPERTY AMDGPU_RS_PACKAGED_COMMAND "${_amdgpu_rs_command}")

# The package has the command unless it was built from the plugin's crate alone.
function(_amdgpu_rs_find_command result)
  get_property(packaged GLOBAL PROPERTY AMDGPU_RS_PACKAGED_COMMAND)
  if(NOT AMDGPU_RS_COMMAND AND packaged AND (TARGET amdgpu_rs_build OR EXISTS "${packaged}"))
    set(${result} "${packaged}" PARENT_SCOPE)
    return()
  endif()
  find_program(AMDGPU_RS_COMMAND amdgpu-rs PATHS "$ENV{HOME}/.cargo/bin" DOC "The amdgpu-rs command")
  if(NOT AMDGPU_RS_COMMAND)
    message(FATAL_ERROR "The amdgpu-rs command was not found. Install amdgpu-rs-cli, or set AMDGPU_RS_COMMAND.")
  endif()
  set(${result} "${AMDGPU_RS_COMMAND}" PARENT_SCOPE)
endfunction()

# amdgpu_rs_add_build_report(<name> [ALL] TARGETS <target>... [DIRECTORY <folder>] [BASELINE <path>]
#                            [CONFIG <file>] [MAX_LDS <bytes>] [MAX_STACK <bytes>] [MAX_VGPRS <count>]
#                            [MAX_SPILLS <count>] [MAX_VGPR_SPILLS <count>] [MIN_OCCUPANCY <waves>]
#                            [ALLOW_UNREAD])
function(amdgpu_rs_add_build_report name)
  set(budgets MAX_LDS MAX_STACK MAX_VGPRS MAX_SPILLS MAX_VGPR_SPILLS MIN_OCCUPANCY)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ALL;ALLOW_UNREAD;NO_RACES" "DIRECTORY;BASELINE;CONFIG;MAX_BANK_WAYS;${budgets}"
    "TARGETS")
  _amdgpu_rs_reject_leftovers(amdgpu_rs_add_build_report)
  if(DEFINED arg_MAX_BANK_WAYS)
    message(FATAL_ERROR "amdgpu_rs_add_build_report: built files do not show bank conflicts. "
      "Give MAX_BANK_WAYS to amdgpu_rs_add_report.")
  endif()
  if(arg_NO_RACES)
    message(FATAL_ERROR "amdgpu_rs_add_build_report: built files do not show races. "
      "Give NO_RACES to amdgpu_rs_add_report.")
  endif()
  if(NOT arg_TARGETS)
    message(FATAL_ERROR "amdgpu_rs_add_build_report: name what to report on after TARGETS.")
  endif()
  if(NOT DEFINED arg_DIRECTORY)
    set(arg_DIRECTORY "${name}-reports")
  endif()
  get_filename_component(folder "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  set(inputs "")
  foreach(target IN LISTS arg_TARGETS)
    if(NOT TARGET "${target}")
      message(FATAL_ERROR "amdgpu_rs_add_build_report: '${target}' is not a target.")
    endif()
    get_target_property(code_object ${target} AMDGPU_RS_CODE_OBJECT)
    get_target_property(type ${target} TYPE)
    if(code_object)
      list(APPEND inputs "${code_object}")
    elseif(type STREQUAL "OBJECT_LIBRARY")
      list(APPEND inputs "$<TARGET_OBJECTS:${target}>")
    else()
      _amdgpu_rs_require_compiled(amdgpu_rs_add_build_report "${target}")
      list(APPEND inputs "$<TARGET_FILE:${target}>")
    endif()
  endforeach()

  set(checks "")
  if(DEFINED arg_CONFIG)
    get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
    list(APPEND inputs --config "${config}")
    # The file may hold only launches.
    list(APPEND checks --allow-no-budget)
  endif()
  if(DEFINED arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
    list(APPEND checks --baseline "${baseline}")
  endif()
  foreach(budget IN LISTS budgets)
    if(DEFINED arg_${budget})
      string(TOLOWER "${budget}" flag)
      string(REPLACE "_" "-" flag "${flag}")
      list(APPEND checks "--${flag}=${arg_${budget}}")
    endif()
  endforeach()
  if(checks AND arg_ALLOW_UNREAD)
    list(APPEND checks --allow-unread)
  endif()

  _amdgpu_rs_find_command(command)
  set(gate "")
  if(checks)
    set(gate COMMAND "${command}" check ${inputs} ${checks})
  endif()
  set(all "")
  if(arg_ALL)
    set(all ALL)
  endif()
  add_custom_target(${name} ${all}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${command}" report ${inputs}
      --json "${folder}/report.json" --csv "${folder}/report.csv" --html "${folder}/report.html"
    COMMAND "${command}" report "${folder}/report.json" --top 10
    ${gate}
    VERBATIM COMMAND_EXPAND_LISTS)
  add_dependencies(${name} ${arg_TARGETS} AmdgpuRs::Plugin)
endfunction()
