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

# Puts a script ahead of the launchers that the target's `step`, COMPILE or LINK, has already. With the
# plugin's variables set, it runs `prelude` and then its arguments.
function(_amdgpu_rs_add_launcher target step passes root prelude)
  get_target_property(folder ${target} BINARY_DIR)
  string(TOLOWER "${step}" name)
  set(script "${folder}/CMakeFiles/${target}.amdgpu-rs/${name}")
  _amdgpu_rs_shell_word(passes "${passes}")
  _amdgpu_rs_shell_word(root "${root}")
  file(CONFIGURE OUTPUT "${script}" @ONLY
    CONTENT "#!/bin/sh\nexport AMDGPU_RS_PASSES=@passes@ AMDGPU_RS_ROOT=@root@\n@prelude@exec \"$@\"\n")
  file(CHMOD "${script}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE)
  # The target inherits this from its folder, or from the global property.
  get_property(launcher TARGET ${target} PROPERTY RULE_LAUNCH_${step})
  set_property(TARGET ${target} PROPERTY RULE_LAUNCH_${step} "\"${script}\" ${launcher}")
  if(step STREQUAL "LINK")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
  endif()
endfunction()

# Gives the target's compile and link commands their settings.
function(_amdgpu_rs_apply_passes target)
  get_property(passes TARGET ${target} PROPERTY AMDGPU_RS_PASSES)
  get_property(report TARGET ${target} PROPERTY AMDGPU_RS_REPORT)
  get_target_property(source_folder ${target} SOURCE_DIR)
  get_target_property(binary_folder ${target} BINARY_DIR)
  get_target_property(language ${target} AMDGPU_RS_LANGUAGE)
  set(passes "${passes},${report}")

  # A compiler cache sees a flag, but no variable. Relocatable code gets its passes in the link.
  set(compile [[
has_plugin= is_relocatable=
for word; do
  case $word in
    -fpass-plugin=* | @*) has_plugin=1 ;;
    -fgpu-rdc) is_relocatable=1 ;;
    -fno-gpu-rdc) is_relocatable= ;;
  esac
done
if [ -z "$has_plugin" ] || [ -n "$is_relocatable" ]; then exec "$@"; fi
set -- "$@" "-fplugin-arg-amdgpu-rs-passes=$AMDGPU_RS_PASSES"
]])
  if(passes MATCHES "(json|html|baseline|config|out|manifest|toml)=")
    # A cached or remote compile would neither write these files nor read them.
    string(APPEND compile "export CCACHE_DISABLE=1 SCCACHE_RECACHE=1 DISTCC_HOSTS=localhost ICECC=no\n")
    get_property(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    get_property(rule TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE)
    if(launcher OR rule)
      message(STATUS "amdgpu-rs: '${target}' keeps its compiler launcher, but a compile that writes a report is "
        "not cached or distributed by it. AMDGPU_RS_CACHE caches kernels with their reports.")
    endif()
  endif()
  _amdgpu_rs_add_launcher(${target} COMPILE "${passes}" "${source_folder}" "${compile}")
  # The output varies with the configuration, and RULE_LAUNCH_LINK takes no generator expression.
  _amdgpu_rs_add_launcher(${target} LINK "${passes}" "${binary_folder}" [[
previous=
for word; do
  if [ "$previous" = -o ]; then export AMDGPU_RS_LINK_SUBJECT="$word"; fi
  previous=$word
done
]])
  # Build tools do not notice a changed script, but do notice a changed definition.
  get_property(config TARGET ${target} PROPERTY AMDGPU_RS_CONFIG_DIGEST)
  string(MD5 digest "${passes}${config}")
  set_property(TARGET ${target} APPEND PROPERTY COMPILE_DEFINITIONS
    "$<$<COMPILE_LANGUAGE:${language}>:AMDGPU_RS_SETTINGS=${digest}>")
endfunction()

# The settings are applied last, when the project has set all launchers of its own.
function(_amdgpu_rs_prepare_target target)
  get_property(is_prepared TARGET ${target} PROPERTY AMDGPU_RS_LANGUAGE SET)
  if(is_prepared)
    return()
  endif()
  set(language CXX)
  if(CMAKE_HIP_COMPILER_ID)
    set(language HIP)
  endif()
  set_property(TARGET ${target} PROPERTY AMDGPU_RS_LANGUAGE ${language})
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES AmdgpuRs::HIP)
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL _amdgpu_rs_apply_passes ${target})")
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
  _amdgpu_rs_prepare_target(${target})
endfunction()

# amdgpu_rs_add_report(<target> [DIRECTORY <folder>] [BASELINE <folder>] [CONFIG <file>] [MAX_LDS <bytes>]
#                      [MAX_STACK <bytes>] [MAX_VGPRS <count>] [MAX_SPILLS <count>] [MAX_VGPR_SPILLS <count>]
#                      [MIN_OCCUPANCY <waves>] [MAX_BANK_WAYS <ways>] [NO_RACES])
function(amdgpu_rs_add_report target)
  set(budgets MAX_LDS MAX_STACK MAX_VGPRS MAX_SPILLS MAX_VGPR_SPILLS MIN_OCCUPANCY MAX_BANK_WAYS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_RACES" "DIRECTORY;BASELINE;CONFIG;${budgets}" "")
  _amdgpu_rs_reject_leftovers(amdgpu_rs_add_report)
  if(NOT DEFINED arg_DIRECTORY)
    set(arg_DIRECTORY "${target}-reports")
  endif()
  get_filename_component(folder "${arg_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
  set(config "")
  if(DEFINED arg_CONFIG)
    get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
    if(NOT EXISTS "${config}")
      message(FATAL_ERROR "amdgpu_rs_add_report: the settings file '${config}' does not exist.")
    endif()
  endif()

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
  if(arg_NO_RACES)
    string(APPEND limits ";no-races")
  endif()

  if(TARGET "${target}")
    get_property(module TARGET ${target} PROPERTY AMDGPU_RS_MODULE)
    get_property(has_report TARGET ${target} PROPERTY AMDGPU_RS_REPORT SET)
    if(has_report)
      message(FATAL_ERROR "amdgpu_rs_add_report: '${target}' has a report already.")
    endif()
    if(module)
      set_property(TARGET ${target} PROPERTY AMDGPU_RS_REPORT TRUE)
      _amdgpu_rs_report_on_code_object(${target} "${folder}" "${limits}" "${arg_BASELINE}" "${config}")
      return()
    endif()
  endif()

  _amdgpu_rs_require_compiled(amdgpu_rs_add_report "${target}")
  file(MAKE_DIRECTORY "${folder}")
  if(DEFINED arg_BASELINE)
    string(APPEND limits ";baseline=${baseline}/report.json")
  endif()
  if(config)
    string(APPEND limits ";config=${config}")
    file(MD5 "${config}" digest)
    set_property(TARGET ${target} PROPERTY AMDGPU_RS_CONFIG_DIGEST ${digest})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${config}")
  endif()
  set_property(TARGET ${target} PROPERTY AMDGPU_RS_REPORT
    "amdgpu-resource-usage<json=${folder}/report.json;html=${folder}/report.html${limits}>")
  _amdgpu_rs_prepare_target(${target})
endfunction()
