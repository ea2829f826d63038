# The benchmark's tools. None is installed.
add_executable(bench_cipher tools/cipher.c)
target_link_libraries(bench_cipher PRIVATE wgd_crypto)
