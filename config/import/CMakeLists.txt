target_sources(wgd_config PRIVATE import.c import_rp.c import_toml.c toml.c)
