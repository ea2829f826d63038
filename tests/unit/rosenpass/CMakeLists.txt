wgd_test(vectors_kyber SOURCES kyber_vectors_test.c)
wgd_test(vectors_rosenpass SOURCES vectors_test.c LIBS rosenpass_party)
target_link_options(vectors_rosenpass PRIVATE
  LINKER:--wrap=rp_keyed_hash,--wrap=mceliece_encaps,--wrap=kyber_encaps)
