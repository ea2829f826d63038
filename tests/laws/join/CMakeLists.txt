wgd_laws(frames SOURCES frames.c LIBS wgd_channel wireguard_rig)
wgd_laws(token SOURCES token.c LIBS wgd_config)
wgd_laws(join SOURCES world.c ${PROJECT_SOURCE_DIR}/daemon/wgctl/join/visit.c LIBS wgd_node)
