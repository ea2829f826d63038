target_sources(wgd_wgctl PRIVATE boot.c resolvconf.c)
