add_library(test_support STATIC seeded.c)
target_link_libraries(test_support PUBLIC wgd_base PkgConfig::cmocka PkgConfig::sodium)
