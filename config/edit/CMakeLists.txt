target_sources(wgd_config PRIVATE edit.c save.c)
