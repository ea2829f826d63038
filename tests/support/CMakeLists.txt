add_library(test_support STATIC captured.c seeded.c vectors.c)
target_link_libraries(test_support PUBLIC wgd_crypto PkgConfig::cmocka PkgConfig::sodium)
