target_sources(wgd_wgctl PRIVATE client.c daemons.c rekey.c reload.c)
