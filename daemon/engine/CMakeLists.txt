add_library(wgd_engine STATIC
  core/alarm.c core/carry.c core/lanes.c core/streams.c core/traffic.c
  core/turnstile.c core/worker.c
  control/client.c control/commands.c control/report.c control/report_json.c control/server.c
  door.c engine.c events.c from_monitor.c loop.c)
target_link_libraries(wgd_engine
  PUBLIC wgd_ipc wgd_sandbox wgd_node wgd_tun PRIVATE PkgConfig::jansson Threads::Threads)
