add_library(wgd_crypto_vector OBJECT aead.c poly1305.c)
target_link_libraries(wgd_crypto_vector PRIVATE wgd_options)
if(WGD_ARM64)
  target_sources(wgd_crypto_vector PRIVATE chacha20_neon.c)
else()
  target_sources(wgd_crypto_vector PRIVATE
    chacha20_avx2.c chacha20_avx512.c chacha20_short.c poly1305_avx2.c poly1305_ifma.c)
endif()
# Only the kernels get the wider instructions, so one binary runs on every x86-64 processor.
set_source_files_properties(chacha20_avx2.c chacha20_short.c poly1305_avx2.c
  PROPERTIES COMPILE_OPTIONS -mavx2)
set_source_files_properties(chacha20_avx512.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw")
set_source_files_properties(poly1305_ifma.c PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512ifma")
# The bound on the stack, and the checks of constant time, hold for this level.
target_compile_options(wgd_crypto_vector PRIVATE -O2)

target_sources(wgd_crypto PRIVATE $<TARGET_OBJECTS:wgd_crypto_vector>)
