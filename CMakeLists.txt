cmake_minimum_required(VERSION 3.18)
file(STRINGS common/system.h version_line REGEX "^#define TTFLEET_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(ttfleet VERSION ${version} LANGUAGES C ASM
        DESCRIPTION "measures how long people wait for an LLM")

option(TTFLEET_TESTS "Build the tests" ON)
option(TTFLEET_WERROR "Treat compiler warnings as errors" OFF)
option(TTFLEET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TTFLEET_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(TTFLEET_FUZZ "Build the libFuzzer targets (needs clang and TTFLEET_SANITIZE)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # installed programs find libraries from other prefixes

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2
                    -Wno-format-nonliteral -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fstack-protector-strong)
# Every agent must compute the same due times and lengths, on any processor.
add_compile_options(-ffp-contract=off)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-format-truncation) # snprintf is used to cut text on purpose
endif()
if(TTFLEET_WERROR)
  add_compile_options(-Werror)
endif()
if(TTFLEET_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TTFLEET_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(TTFLEET_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
# One at a time: of several together, each is looked for in the others' folders too.
foreach(package libuv>=1.44 jansson>=2.14 libcrypto>=3 libcurl>=7.85 libssl sqlite3>=3.33 yaml-0.1
                libmicrohttpd glib-2.0>=2.68 uchardet zlib libjpeg)
  string(REGEX MATCH "^[a-z]+" name ${package})
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${package})
endforeach()
# NNG has no pkg-config file, and msgpack-c has changed its name twice.
find_library(NNG_LIBRARY nng REQUIRED)
find_library(MSGPACK_LIBRARY NAMES msgpack-c msgpackc REQUIRED)
find_path(NNG_HEADERS nng/nng.h REQUIRED)
find_path(MSGPACK_HEADERS msgpack.h REQUIRED)
include_directories(SYSTEM ${NNG_HEADERS} ${MSGPACK_HEADERS})

# A library of every source in a folder but its main.c.
function(add_folder_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_folder_library(common PkgConfig::libuv PkgConfig::jansson PkgConfig::libcrypto PkgConfig::libcurl
                   PkgConfig::uchardet PkgConfig::zlib ${NNG_LIBRARY} ${MSGPACK_LIBRARY}
                   Threads::Threads m)
add_folder_library(agent common PkgConfig::libssl PkgConfig::sqlite PkgConfig::libjpeg)
add_folder_library(coordinator agent PkgConfig::yaml PkgConfig::libmicrohttpd PkgConfig::glib)
if(TTFLEET_SANITIZE_THREADS)
  target_sources(common INTERFACE ${PROJECT_SOURCE_DIR}/tests/thread_sanitizer/visible_close.c)
endif()

# The pages' files and the API's description are built into the program.
include(coordinator/web/pages.cmake)

add_executable(ttfleet coordinator/cli/main.c)
target_link_libraries(ttfleet PRIVATE coordinator)
add_executable(ttfleet-agent agent/main.c)
target_link_libraries(ttfleet-agent PRIVATE agent)
set_target_properties(ttfleet ttfleet-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

add_custom_target(folder_rules ALL VERBATIM
                  COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/.ci/folder_rules.cmake
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_dependencies(ttfleet folder_rules)
add_dependencies(ttfleet-agent folder_rules)

add_subdirectory(deploy)

if(TTFLEET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
