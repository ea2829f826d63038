add_library(test_support STATIC captured.c recorded.c seeded.c vectors.c)
target_link_libraries(test_support PUBLIC wgd_crypto PkgConfig::cmocka PkgConfig::sodium)
target_compile_definitions(test_support PRIVATE
  RECORDED_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/data/recorded")

# Tests count our allocations with --wrap, which in a static link would take the libraries' too.
# scripts/test-static therefore joins those into one object first.
target_link_options(test_support INTERFACE ${WGD_TEST_LIBRARIES})
# Or cmocka.h would define that type again, under musl.
target_compile_definitions(test_support PUBLIC _UINTPTR_T_DEFINED)
