target_sources(wgd_monitor PRIVATE
  control_socket.c from_engine.c link_watch.c sockets.c supervisor.c)
