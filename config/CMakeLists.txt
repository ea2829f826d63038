add_library(wgd_config STATIC
  array.c
  canonical.c
  card.c
  config.c
  edit.c
  finish.c
  import.c
  import_rp.c
  import_toml.c
  index.c
  interface_keys.c
  key_file.c
  lines.c
  load.c
  parse.c
  peer_keys.c
  request.c
  request_append.c
  request_compact.c
  request_format.c
  request_parse.c
  route_table.c
  save.c
  toml.c
  values.c)
target_link_libraries(wgd_config PUBLIC wgd_rosenpass wgd_crypto PRIVATE PkgConfig::sodium)
