wgd_laws(lanes SOURCES queue.c steps.c LIBS wireguard_rig)
