# Fails if a source file includes what its folder may not use. Every build runs it, from the root.

# forbid(FOLDER PATTERN [EXCEPTION]): no header whose path starts with the pattern, but that one.
function(forbid folder pattern)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_SOURCE_DIR} ${folder}/*.[ch])
  if(NOT sources)
    message(FATAL_ERROR "there are no sources in ${folder}/")
  endif()
  foreach(source ${sources})
    file(STRINGS ${source} includes REGEX "^ *# *include *[<\"](${pattern}|\\.\\./)")
    foreach(line ${includes})
      if(NOT line STREQUAL "#include \"${ARGN}\"")
        message(SEND_ERROR "${source} may not have ${line}; see docs/contributing.md")
      endif()
    endforeach()
  endforeach()
endfunction()

set(coordinator_only "coordinator/|yaml|microhttpd|glib")
forbid(common "tests/|${coordinator_only}|agent/|curl/multi|sqlite3")
forbid(agent "tests/|${coordinator_only}")
forbid(coordinator "tests/|agent/" agent/agent.h)
