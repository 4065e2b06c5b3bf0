pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC unit/support.c unit/script_replay.c)
target_link_libraries(test_support PUBLIC coordinator PkgConfig::CMOCKA)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # A unit test needs nothing from outside the repository, so none has a reason to skip.
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endforeach()

# Its stand-ins for the clock, the network and the disks come first, so the linker takes them.
file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.c)
add_executable(test_protocol_simulation ${simulation_sources})
target_link_libraries(test_protocol_simulation PRIVATE test_support)
target_link_options(test_protocol_simulation PRIVATE LINKER:--allow-multiple-definition)
if(TTFLEET_SANITIZE OR TTFLEET_SANITIZE_THREADS)
  target_compile_definitions(test_protocol_simulation PRIVATE SIMULATED_SCHEDULES=2000)
else()
  target_compile_definitions(test_protocol_simulation PRIVATE SIMULATED_SCHEDULES=100000)
endif()
add_test(NAME test_protocol_simulation COMMAND test_protocol_simulation)

# Always compiled, so that they cannot rot; linked only where libFuzzer is.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzz_targets})
  get_filename_component(name ${source} NAME_WE)
  if(TTFLEET_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE coordinator)
endforeach()

# For the benchmarks: the server that logs the truth, the bare client that costs are compared with,
# and a link that loses packets.
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
file(GLOB referee_sources CONFIGURE_DEPENDS bench/referee/*.c)
add_executable(referee ${referee_sources})
target_link_libraries(referee PRIVATE PkgConfig::libssl PkgConfig::NGHTTP2)
add_executable(floor bench/floor.c)
add_executable(lossy_link bench/lossy_link.c)
foreach(name referee floor lossy_link)
  target_link_libraries(${name} PRIVATE common)
  target_link_options(${name} PRIVATE LINKER:--as-needed)
endforeach()
