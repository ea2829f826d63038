wgd_laws(config SOURCES cards.c device.c files.c imports.c requests.c texts.c wg_file.c
  LIBS wgd_config WRAP fsync)
