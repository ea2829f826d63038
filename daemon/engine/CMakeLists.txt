add_library(wgd_channel STATIC channel.c messages.c)
target_link_libraries(wgd_channel PUBLIC wgd_config lib::ev)

add_library(wgd_sandbox STATIC sandbox.c)
target_link_libraries(wgd_sandbox PUBLIC wgd_crypto PRIVATE PkgConfig::seccomp)

add_library(wgd_engine STATIC
  changes.c commands.c control.c engine.c events.c from_host.c report.c report_json.c traffic.c
  worker.c)
target_link_libraries(wgd_engine
  PUBLIC wgd_channel wgd_sandbox wgd_node wgd_tun PRIVATE PkgConfig::jansson Threads::Threads)
