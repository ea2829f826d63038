target_sources(wgd_config PRIVATE card.c token.c)
