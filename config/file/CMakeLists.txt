target_sources(wgd_config PRIVATE
  canonical.c config.c finish.c flaws.c index.c interface_keys.c keys.c load.c parse.c peer_keys.c)
