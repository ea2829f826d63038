# Sanitizers change the frames and the branches that these checks are about.
if(WGD_SANITIZE)
  return()
endif()

if(WGD_VECTOR_CIPHER)
  wgd_test(cipher_stack SOURCES stack_test.c LIBS wgd_crypto)
endif()
