add_library(test_support STATIC captured.c recorded.c seeded.c vectors.c)
target_link_libraries(test_support PUBLIC wgd_crypto PkgConfig::cmocka PkgConfig::sodium)
target_compile_definitions(test_support PRIVATE
  RECORDED_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/data/recorded")
