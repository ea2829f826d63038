# Everything but main(), so that tests link what ships.
add_library(wgd_wgctl STATIC
  check.c
  client.c
  command.c
  daemons.c
  events.c
  fields.c
  keygen.c
  metrics.c
  rates.c
  rekey.c
  reload.c
  roster.c
  screen.c
  status.c
  watch.c)
target_link_libraries(wgd_wgctl PUBLIC wgd_crypto PkgConfig::jansson)

add_executable(wgctl main.c)
target_link_libraries(wgctl PRIVATE wgd_wgctl)
set_target_properties(wgctl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS wgctl)
