add_library(wgd_sandbox STATIC memory.c sandbox.c)
target_link_libraries(wgd_sandbox PUBLIC wgd_crypto PRIVATE PkgConfig::seccomp)
