# Everything but main(), so that tests link what ships.
add_library(wgd_wgctl STATIC
  check.c
  client.c
  command.c
  daemons.c
  diagnose.c
  doctor.c
  events.c
  examination.c
  fields.c
  findings.c
  forwarding.c
  keygen.c
  metrics.c
  probe.c
  rates.c
  rekey.c
  reload.c
  roster.c
  screen.c
  status.c
  target.c
  watch.c)
target_link_libraries(wgd_wgctl PUBLIC wgd_config PkgConfig::jansson)

add_executable(wgctl main.c)
target_link_libraries(wgctl PRIVATE wgd_wgctl)
set_target_properties(wgctl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS wgctl)
