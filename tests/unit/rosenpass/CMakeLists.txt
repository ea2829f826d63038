wgd_test(vectors_rosenpass SOURCES vectors_test.c LIBS rosenpass_party)
target_link_options(vectors_rosenpass PRIVATE
  LINKER:--wrap=rp_keyed_hash,--wrap=mceliece_encaps,--wrap=kyber_encaps)
wgd_test(rosenpass_recorded SOURCES recorded_test.c LIBS rosenpass_party)
target_link_options(rosenpass_recorded PRIVATE LINKER:--wrap=mceliece_encaps)
wgd_test(rosenpass_flood SOURCES flood_test.c LIBS rosenpass_party)
wgd_test(rosenpass_jobs SOURCES jobs_test.c LIBS rosenpass_party)

# The sanitizers move locals off the stack that this test searches.
if(NOT WGD_SANITIZE)
  wgd_test(rosenpass_wiping SOURCES wiping_test.c LIBS rosenpass_party Threads::Threads)
  target_link_options(rosenpass_wiping PRIVATE
    LINKER:--wrap=rp_keyed_hash,--wrap=kyber_generate,--wrap=mceliece_encaps,--wrap=kyber_encaps)
endif()
