target_sources(wgd_wgctl PRIVATE enrol.c guest_file.c invite.c join.c visit.c visit_wire.c visitor.c)
