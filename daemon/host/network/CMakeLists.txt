add_library(wgd_network STATIC firewall.c network.c plan.c)
target_link_libraries(wgd_network PUBLIC wgd_config wgd_kernel PRIVATE PkgConfig::nftables)
