target_sources(wgd_monitor PRIVATE config_file.c key_out.c saving.c sidecar.c)
