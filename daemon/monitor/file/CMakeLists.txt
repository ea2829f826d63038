target_sources(wgd_monitor PRIVATE config_file.c hooks.c key_out.c key_store.c offers.c sidecar.c)
