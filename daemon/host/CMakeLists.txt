# Everything but main(), so that tests link what ships.
add_library(wgd_host STATIC
  bare.c busy.c child.c control_socket.c dns.c follow.c from_engine.c hooks.c host.c interface.c
  key_out.c keys_only.c link_watch.c loaded.c lock.c lookup.c names.c notify.c options.c reconcile.c
  resolver.c saving.c sidecar.c sockets.c state.c supervisor.c teardown.c
  tunnel.c)
target_link_libraries(wgd_host PUBLIC wgd_engine wgd_network PRIVATE PkgConfig::cares)

add_executable(wgd main.c)
target_link_libraries(wgd PRIVATE wgd_host)
set_target_properties(wgd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
