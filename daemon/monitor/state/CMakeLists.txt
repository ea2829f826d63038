target_sources(wgd_monitor PRIVATE lock.c state.c)
