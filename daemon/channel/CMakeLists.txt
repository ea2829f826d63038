add_library(wgd_channel STATIC desk.c guest.c window.c)
target_link_libraries(wgd_channel PUBLIC wgd_crypto)
