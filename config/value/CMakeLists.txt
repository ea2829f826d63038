target_sources(wgd_config PRIVATE key_file.c lines.c route_table.c values.c)
