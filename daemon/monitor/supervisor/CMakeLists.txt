target_sources(wgd_monitor PRIVATE changes.c control_socket.c door.c link_watch.c sockets.c supervisor.c)
