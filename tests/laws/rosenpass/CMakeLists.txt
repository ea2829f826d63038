add_library(rosenpass_party STATIC party.c)
target_link_libraries(rosenpass_party PUBLIC wgd_rosenpass test_support)
