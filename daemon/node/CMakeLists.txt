add_library(wgd_node STATIC
  apply.c describe.c handover.c keyring.c node.c peer.c public_keys.c schedule.c settings.c state.c
  status.c talk.c)
target_link_libraries(wgd_node PUBLIC wgd_channel wgd_wireguard wgd_rosenpass wgd_config)
