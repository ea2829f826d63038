add_library(wgd_base STATIC
  addr.c
  buffer.c
  checksum.c
  dumps.c
  error.c
  file.c
  log.c
  now.c
  number.c
  table.c
  text.c
  timer.c)
target_link_libraries(wgd_base PUBLIC wgd_options)
