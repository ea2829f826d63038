target_sources(wgd_wgctl PRIVATE
  addresses.c identity.c import.c interface_dir.c keygen.c own_card.c replace_keys.c set.c)
