add_library(wgd_crypto STATIC
  aead.c
  blake2b.c
  blake2s.c
  dh.c
  encoding.c
  init.c
  kdf.c
  keccak.c
  kem/kyber.c
  kem/kyber_poly.c
  kem/lattice.c
  kem/mceliece.c
  kem/mlkem.c
  secret.c
  short_hash.c
  vector/batch.c)
target_link_libraries(wgd_crypto PUBLIC wgd_base PRIVATE PkgConfig::sodium lib::mceliece)

include(CheckSymbolExists)
include(CMakeDependentOption)
check_symbol_exists(__x86_64__ "" WGD_X86_64)
check_symbol_exists(__AARCH64EL__ "" WGD_ARM64)
cmake_dependent_option(WGD_VECTOR_CIPHER "Build our AVX2, AVX-512 and NEON ChaCha20-Poly1305" ON
  "WGD_X86_64 OR WGD_ARM64" OFF)
if(WGD_VECTOR_CIPHER)
  add_subdirectory(vector)
  set_source_files_properties(vector/batch.c PROPERTIES COMPILE_DEFINITIONS WGD_VECTOR_CIPHER)
endif()
