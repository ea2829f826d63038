add_library(law_seeded OBJECT law.c run_seeded.c)
target_link_libraries(law_seeded PUBLIC test_support)

# wgd_laws(NAME SOURCES a.c ... LIBS lib ... [WRAP symbol ...]) makes the test laws_NAME from the
# harnesses in the sources. Calls of a WRAP symbol go to the sources' __wrap_symbol.
function(wgd_laws name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBS;WRAP")
  list(TRANSFORM arg_WRAP PREPEND LINKER:--wrap=)
  wgd_test(laws_${name} SOURCES ${arg_SOURCES} LIBS ${arg_LIBS} law_seeded)
  target_link_options(laws_${name} PRIVATE ${arg_WRAP})
endfunction()

add_subdirectory(config)
add_subdirectory(crypto)
add_subdirectory(rosenpass)
add_subdirectory(tun)
add_subdirectory(wireguard)
