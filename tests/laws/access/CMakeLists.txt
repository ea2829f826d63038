wgd_laws(access SOURCES destinations.c LIBS wgd_config wireguard_rig)
