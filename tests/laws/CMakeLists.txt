option(WGD_FUZZ "Build the laws' harnesses for libFuzzer in place of cmocka; needs clang" OFF)

add_library(law_runner OBJECT law.c draws.c)
target_link_libraries(law_runner PUBLIC test_support)
if(WGD_FUZZ)
  target_sources(law_runner PRIVATE run_fuzz.c)
  target_compile_options(wgd_options INTERFACE -fsanitize=fuzzer-no-link)
  target_link_options(wgd_options INTERFACE -fsanitize=fuzzer-no-link)
  target_link_options(law_runner INTERFACE -fsanitize=fuzzer)
else()
  target_sources(law_runner PRIVATE run_seeded.c)
  target_compile_definitions(law_runner PRIVATE
    LAW_CORPUS_DIR="${PROJECT_SOURCE_DIR}/tests/fuzz/corpus")
endif()
add_custom_target(laws)

# wgd_laws(NAME SOURCES a.c ... LIBS lib ... [WRAP symbol ...]) makes the test laws_NAME from the
# harnesses in the sources. Calls of a WRAP symbol go to the sources' __wrap_symbol.
function(wgd_laws name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBS;WRAP")
  list(TRANSFORM arg_WRAP PREPEND LINKER:--wrap=)
  wgd_test(laws_${name} SOURCES ${arg_SOURCES} LIBS ${arg_LIBS} law_runner)
  target_link_options(laws_${name} PRIVATE ${arg_WRAP})
  add_dependencies(laws laws_${name})
  if(WGD_FUZZ)
    set_tests_properties(laws_${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

add_subdirectory(config)
add_subdirectory(crypto)
add_subdirectory(join)
add_subdirectory(lanes)
add_subdirectory(monitor)
add_subdirectory(rosenpass)
add_subdirectory(tun)
add_subdirectory(wireguard)

add_test(NAME laws_table COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/table)
