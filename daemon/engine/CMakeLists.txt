add_library(wgd_engine STATIC
  changes.c commands.c control.c engine.c events.c from_monitor.c report.c report_json.c
  traffic.c worker.c)
target_link_libraries(wgd_engine
  PUBLIC wgd_ipc wgd_sandbox wgd_node wgd_tun PRIVATE PkgConfig::jansson Threads::Threads)
