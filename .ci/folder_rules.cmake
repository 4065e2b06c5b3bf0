# Fails if a source file uses what its folder may not. Every build runs it, from the root.
cmake_minimum_required(VERSION 3.18)

# The layers of each top folder, highest first. A folder may include only its own headers and those
# of the rows below it, so the folders of one row do not use each other. "." stands for the files
# directly in the top folder, and "a+b" makes two folders count as one. A folder that holds C must
# be in a row.
set(coordinator_layers
    "cli"
    "demo"
    "serve"
    "api schedule alert"
    "run"
    "report"
    "analysis"
    "fleet scrape spec"
    "import pki"
    "store statistics sim"
    "time")

set(agent_layers
    "."
    "control"
    "load"
    "llm+llm/dialects"
    "http stream")

set(common_layers
    "input plan wire"
    ".")

function(report source problem)
  message(SEND_ERROR " ${source} ${problem}; see docs/contributing.md") # the space stops wrapping
endfunction()

function(list_sources top result)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_SOURCE_DIR} ${top}/*.[ch])
  if(NOT sources)
    message(FATAL_ERROR "there are no sources in ${top}/")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Gives each header with its opening mark, such as <stdio.h or "common/log.h.
function(list_includes source result)
  file(READ ${source} text)
  string(REGEX MATCHALL "\n[ \t]*#[ \t]*include[ \t]*[<\"][^>\"\n]+" lines "\n${text}")
  list(TRANSFORM lines REPLACE "^[^<\"]+([<\"].*)$" "\\1")
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

# Sets row_of_FOLDER and group_of_FOLDER for each folder in the table, such as row_of_agent/load.
function(read_layers top)
  set(row_number 0)
  foreach(row IN LISTS ${top}_layers)
    math(EXPR row_number "${row_number} + 1")
    string(REPLACE " " ";" groups ${row})
    foreach(group IN LISTS groups)
      string(REPLACE "+" ";" names ${group})
      foreach(name IN LISTS names)
        string(REGEX REPLACE "/\\.$" "" folder ${top}/${name})
        set(row_of_${folder} ${row_number} PARENT_SCOPE)
        set(group_of_${folder} ${group} PARENT_SCOPE)
      endforeach()
    endforeach()
  endforeach()
endfunction()

function(check_layer_of source top)
  get_filename_component(folder ${source} DIRECTORY)
  if(NOT DEFINED row_of_${folder})
    report(${source} "is in a folder that has no row in .ci/folder_rules.cmake")
    return()
  endif()
  list_includes(${source} includes)
  foreach(include IN LISTS includes)
    string(SUBSTRING ${include} 1 -1 header)
    get_filename_component(used ${header} DIRECTORY)
    if(header MATCHES "\\./"
       OR (include MATCHES "^\"" AND NOT header MATCHES "^(agent|common|coordinator)/"))
      report(${source} "may not include ${header}, which is not a path from the root")
    elseif(header MATCHES "^${top}/" AND NOT "${group_of_${used}}" STREQUAL "${group_of_${folder}}"
           AND NOT "${row_of_${used}}" GREATER "${row_of_${folder}}")
      report(${source} "may not include ${header}, which is not in a layer below ${folder}/")
    endif()
  endforeach()
endfunction()

function(check_layers top)
  read_layers(${top})
  list_sources(${top} sources)
  foreach(source IN LISTS sources)
    check_layer_of(${source} ${top})
  endforeach()
endfunction()

# Leaves out the sources whose path starts with `exempt`, unless that is empty.
function(list_sources_except top exempt result)
  list_sources(${top} sources)
  if(exempt)
    list(FILTER sources EXCLUDE REGEX "^${exempt}")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# forbid_headers(TOP PATTERN [BUT HEADER] [EXCEPT_IN PATH]): no source under TOP includes a header
# whose path starts with the pattern.
function(forbid_headers top pattern)
  cmake_parse_arguments(PARSE_ARGV 2 rule "" "BUT;EXCEPT_IN" "")
  list_sources_except(${top} "${rule_EXCEPT_IN}" sources)
  foreach(source IN LISTS sources)
    list_includes(${source} includes)
    foreach(include IN LISTS includes)
      string(SUBSTRING ${include} 1 -1 header)
      if(header MATCHES "^(${pattern})" AND NOT header STREQUAL "${rule_BUT}")
        report(${source} "may not include ${header}")
      endif()
    endforeach()
  endforeach()
endfunction()

# forbid_text(TOP PATTERN EXCEPT_IN PATH): no source under TOP holds the pattern.
function(forbid_text top pattern)
  cmake_parse_arguments(PARSE_ARGV 2 rule "" "EXCEPT_IN" "")
  list_sources_except(${top} "${rule_EXCEPT_IN}" sources)
  foreach(source IN LISTS sources)
    file(READ ${source} text)
    if(text MATCHES "${pattern}")
      report(${source} "may not hold '${CMAKE_MATCH_0}', which belongs in ${rule_EXCEPT_IN}")
    endif()
  endforeach()
endfunction()

check_layers(coordinator)
check_layers(agent)
check_layers(common)

# What each top folder may use of the others, and of the libraries.
set(coordinator_only "coordinator/|yaml|microhttpd|glib")
forbid_headers(common "tests/|${coordinator_only}|agent/|sqlite3")
forbid_headers(common "curl/" EXCEPT_IN common/url_origin.c)
forbid_headers(agent "tests/|${coordinator_only}")
forbid_headers(coordinator "tests/|agent/" BUT agent/agent.h)

# The coordinator's SQL is all in store/. Other folders may hold a `sqlite3 *`, and pass it on.
set(sql_words "SELECT|INSERT|REPLACE INTO|UPDATE|DELETE FROM|CREATE|ALTER|DROP|PRAGMA|WHERE|ORDER BY")
forbid_headers(coordinator "coordinator/store/sql\\.h" EXCEPT_IN coordinator/store/)
forbid_text(coordinator "sqlite3_[a-z0-9_]+" EXCEPT_IN coordinator/store/)
forbid_text(coordinator "\"([^\"\n]*[ (])?(${sql_words}) " EXCEPT_IN coordinator/store/)
