# The unit tests use the rig too.
add_library(wireguard_rig STATIC model.c remote.c rig.c)
target_link_libraries(wireguard_rig PUBLIC wgd_wireguard PkgConfig::sodium)

wgd_laws(wireguard_rules SOURCES rules.c LIBS wgd_wireguard)
wgd_laws(wireguard
  SOURCES handshake.c hybrid.c load.c meter.c routing.c sessions.c timers.c transport.c
  LIBS wireguard_rig
  WRAP malloc calloc free dh_agree)
