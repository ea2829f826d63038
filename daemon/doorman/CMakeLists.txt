add_library(wgd_doorman STATIC doorman.c)
target_link_libraries(wgd_doorman PUBLIC wgd_ipc wgd_sandbox)
