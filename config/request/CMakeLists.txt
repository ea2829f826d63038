target_sources(wgd_config PRIVATE append.c compact.c format.c parse.c request.c)
