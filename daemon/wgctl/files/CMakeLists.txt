target_sources(wgd_wgctl PRIVATE
  addresses.c client_plan.c identity.c import.c interface_dir.c keygen.c peer_add.c peer_list.c
  peer_new.c peer_set.c)
