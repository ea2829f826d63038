target_sources(wgd_monitor PRIVATE dns.c lookup.c names.c resolver.c servers.c)
target_link_libraries(wgd_monitor PRIVATE PkgConfig::cares Threads::Threads)
