wgd_laws(crypto SOURCES batch.c primitives.c LIBS wgd_crypto)
if(WGD_VECTOR_CIPHER)
  wgd_laws(crypto_kernels SOURCES kernels.c $<$<BOOL:${WGD_X86_64}>:ifma_model.c>
    LIBS wgd_crypto)
  set_source_files_properties(ifma_model.c PROPERTIES COMPILE_OPTIONS "-mavx2;-Wno-psabi")
endif()

wgd_laws(kems SOURCES kems.c LIBS rosenpass_party)
