target_sources(wgd_config PRIVATE key_file.c lines.c route_table.c times.c values.c)
