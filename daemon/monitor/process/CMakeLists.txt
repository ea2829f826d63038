target_sources(wgd_monitor PRIVATE child.c cores.c main_loop.c notify.c retry.c witness.c)
