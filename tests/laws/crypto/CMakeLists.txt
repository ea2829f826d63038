wgd_laws(crypto SOURCES batch.c primitives.c LIBS wgd_crypto)
if(WGD_VECTOR_CIPHER)
  wgd_laws(crypto_kernels SOURCES kernels.c LIBS wgd_crypto)
endif()
