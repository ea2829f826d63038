add_library(wgd_rosenpass STATIC profile.c)
target_link_libraries(wgd_rosenpass PUBLIC wgd_base)
