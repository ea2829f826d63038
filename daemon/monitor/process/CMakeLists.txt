target_sources(wgd_monitor PRIVATE child.c hooks.c notify.c retry.c)
