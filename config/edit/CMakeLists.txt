target_sources(wgd_config PRIVATE baseline.c edit.c reload.c save.c)
