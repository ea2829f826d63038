target_sources(wgd_monitor PRIVATE clock_file.c lock.c running.c state_file.c)
