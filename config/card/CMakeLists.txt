target_sources(wgd_config PRIVATE card.c)
