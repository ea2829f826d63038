wgd_laws(monitor SOURCES channel.c common.c engine.c heap.c state.c LIBS wgd_monitor
  WRAP malloc calloc reallocarray strdup free
    child_spawn_self file_replace route_find udp_port_open udp_port_set_mark)
