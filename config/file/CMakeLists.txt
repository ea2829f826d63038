target_sources(wgd_config PRIVATE
  canonical.c config.c finish.c index.c interface_keys.c key_file.c lines.c load.c parse.c
  peer_keys.c route_table.c values.c)
