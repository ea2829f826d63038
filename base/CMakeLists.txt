add_library(wgd_base STATIC
  buffer.c descriptors.c dumps.c error.c file.c log.c number.c table.c text.c
  net/addr.c net/checksum.c net/prefix_map.c time/now.c time/timer.c)
target_link_libraries(wgd_base PUBLIC wgd_options)
