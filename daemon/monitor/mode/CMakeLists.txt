target_sources(wgd_monitor PRIVATE
  apply_file.c empty_interface.c keys_only.c monitor.c reconcile.c teardown.c tunnel.c)
