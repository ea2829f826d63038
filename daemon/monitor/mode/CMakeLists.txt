target_sources(wgd_monitor PRIVATE
  apply_file.c empty_interface.c from_engine.c keys_only.c monitor.c reconcile.c remains.c saving.c
  serve.c teardown.c to_engine.c tunnel.c without_daemon.c)
