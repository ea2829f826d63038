add_library(wgd_ipc STATIC channel.c pack.c)
target_link_libraries(wgd_ipc PUBLIC wgd_config lib::ev)
