add_library(wgd_node STATIC
  apply.c describe.c handover.c node.c peer.c schedule.c settings.c state.c
  status.c talk.c ways.c
  keys/keyring.c keys/public_keys.c)
target_link_libraries(wgd_node PUBLIC wgd_channel wgd_wireguard wgd_rosenpass wgd_config)
