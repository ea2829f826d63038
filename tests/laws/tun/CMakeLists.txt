wgd_laws(tun SOURCES checksum.c coalesce.c gro.c model.c safety.c segment.c LIBS wgd_tun
  WRAP recvmmsg __recvmmsg_time64)

# On a processor with AVX2 the loader never picks the checksum's other copy, so build that alone.
if(NOT WGD_FUZZ)
  wgd_laws(checksum_without_avx2 SOURCES checksum.c model.c ${PROJECT_SOURCE_DIR}/base/net/checksum.c)
  target_compile_options(laws_checksum_without_avx2 PRIVATE "-Dtarget_clones(...)=noinline")
endif()
