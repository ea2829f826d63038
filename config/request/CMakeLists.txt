target_sources(wgd_config PRIVATE format.c model.c parse.c request.c)
