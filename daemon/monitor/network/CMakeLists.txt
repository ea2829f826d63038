target_sources(wgd_monitor PRIVATE firewall.c interface.c network.c plan.c)
target_link_libraries(wgd_monitor PRIVATE PkgConfig::nftables)
