add_library(sim STATIC hosts.c oracle.c sim.c world.c)
target_link_libraries(sim PUBLIC wgd_node test_support)
target_link_options(sim INTERFACE
  LINKER:--wrap=kdf2,--wrap=kdf3,--wrap=aead_seal_batch,--wrap=aead_open_batch
  LINKER:--wrap=kdf1,--wrap=mlkem_encaps,--wrap=mlkem_decaps
  LINKER:--wrap=rp_key_hash,--wrap=blake2b_of)

foreach(name IN ITEMS handover rotation recovery changes endpoints blocked requests load memory hybrid)
  wgd_test(sim_${name} SOURCES ${name}_test.c LIBS sim)
endforeach()
target_link_options(sim_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=strdup,--wrap=free)

# The long runs take their number of rotations from the environment.
wgd_test(sim_lossless SOURCES lossless_test.c LIBS sim)
wgd_test(sim_chaos SOURCES chaos_test.c LIBS sim)
if(WGD_SANITIZE)
  set_tests_properties(sim_lossless sim_chaos PROPERTIES ENVIRONMENT WGD_TEST_ROTATIONS=200)
endif()

# `ctest -C full` adds 10,000 rotations on a clean link, and 100,000 under faults, in parts that can
# run side by side.
add_test(NAME sim_lossless_long CONFIGURATIONS full COMMAND sim_lossless)
set_tests_properties(sim_lossless_long PROPERTIES ENVIRONMENT WGD_TEST_ROTATIONS=10000 TIMEOUT 3600)
foreach(seed RANGE 101 104)
  add_test(NAME sim_chaos_${seed} CONFIGURATIONS full COMMAND sim_chaos)
  set_tests_properties(sim_chaos_${seed} PROPERTIES
    ENVIRONMENT "WGD_TEST_SEED=${seed};WGD_TEST_ROTATIONS=25000" TIMEOUT 3600)
endforeach()
# It also searches two steps deeper for a downgrade.
add_test(NAME sim_hybrid_deep CONFIGURATIONS full COMMAND sim_hybrid)
set_tests_properties(sim_hybrid_deep PROPERTIES ENVIRONMENT WGD_TEST_DEPTH=6 TIMEOUT 3600)
