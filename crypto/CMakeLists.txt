add_library(wgd_crypto STATIC
  aead.c
  aead_batch.c
  blake2b.c
  blake2s.c
  dh.c
  encoding.c
  init.c
  kdf.c
  mceliece.c
  secret.c
  short_hash.c)
target_link_libraries(wgd_crypto PUBLIC wgd_base PRIVATE PkgConfig::sodium lib::mceliece)
