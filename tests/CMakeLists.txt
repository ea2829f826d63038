pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# wgd_test(NAME SOURCES a.c ... LIBS lib ...) builds one cmocka program and registers it.
function(wgd_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBS} test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(laws)
add_subdirectory(sim)
add_subdirectory(bench)
add_subdirectory(constant_time)
