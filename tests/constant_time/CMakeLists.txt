# ./check builds and runs the two taint tests, each with its own compiler and flags.
if(WGD_SANITIZE STREQUAL "memory" AND WGD_VECTOR_CIPHER AND WGD_X86_64)
  add_executable(constant_time_msan msan_test.c)
  target_link_libraries(constant_time_msan PRIVATE wgd_crypto)
endif()

# Other sanitizers change the frames and the branches that these checks are about.
if(WGD_SANITIZE)
  return()
endif()

find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h)
if(VALGRIND_INCLUDE_DIR)
  add_executable(constant_time_valgrind EXCLUDE_FROM_ALL taint.c valgrind_test.c)
  target_link_libraries(constant_time_valgrind PRIVATE wgd_rosenpass wgd_wireguard test_support)
  target_link_options(constant_time_valgrind PRIVATE
    LINKER:--wrap=secret_equal,--wrap=kyber_poly_uniform)
endif()

check_symbol_exists(makecontext ucontext.h WGD_HAS_MAKECONTEXT)
if(WGD_VECTOR_CIPHER AND WGD_HAS_MAKECONTEXT)
  wgd_test(cipher_stack SOURCES stack_test.c LIBS wgd_crypto)
elseif(WGD_VECTOR_CIPHER)
  add_test(NAME cipher_stack COMMAND sh -c "echo 'musl has no makecontext()'; exit 77")
  set_tests_properties(cipher_stack PROPERTIES SKIP_RETURN_CODE 77)
endif()
