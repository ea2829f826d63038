wgd_laws(paths SOURCES pieces.c search.c stream.c LIBS wgd_tun wireguard_rig)
