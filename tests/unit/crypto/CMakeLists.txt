wgd_test(vectors_blake2s SOURCES blake2s_vectors_test.c)
wgd_test(vectors_kyber SOURCES kyber_vectors_test.c)
wgd_test(vectors_mlkem SOURCES mlkem_vectors_test.c)
# The same programs, on the few answers that the repository keeps.
foreach(name blake2s kyber mlkem)
  add_test(NAME known_${name} COMMAND vectors_${name})
  set_tests_properties(known_${name} PROPERTIES
    ENVIRONMENT WGD_TEST_DATA=${PROJECT_SOURCE_DIR}/tests/data)
endforeach()

if(WGD_VECTOR_CIPHER AND WGD_X86_64)
  add_executable(cipher_paths paths_test.c)
  target_link_libraries(cipher_paths PRIVATE wgd_crypto test_support)
  foreach(flag avx2 avx512bw avx512ifma)
    add_test(NAME cipher_uses_${flag} COMMAND cipher_paths ${flag})
    set_tests_properties(cipher_uses_${flag} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()
