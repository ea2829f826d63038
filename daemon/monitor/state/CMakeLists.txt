target_sources(wgd_monitor PRIVATE lock.c running.c state_file.c)
