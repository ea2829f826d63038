# Everything but main(), so that tests link what ships.
add_library(wgd_wgctl STATIC
  addresses.c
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
  identity.c
  import.c
  keygen.c
  metrics.c
  probe.c
  peer_add.c
  peer_list.c
  peer_new.c
  qr.c
  rates.c
  rekey.c
  reload.c
  roster.c
  screen.c
  site.c
  status.c
  target.c
  unsaved.c
  watch.c)
target_link_libraries(wgd_wgctl PUBLIC wgd_config PkgConfig::jansson PkgConfig::qrencode)

add_executable(wgctl main.c)
target_link_libraries(wgctl PRIVATE wgd_wgctl)
set_target_properties(wgctl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS wgctl)
