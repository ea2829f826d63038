target_sources(wgd_wgctl PRIVATE events.c exporter.c metrics.c rates.c status.c table.c watch.c)
