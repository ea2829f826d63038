# The benchmark's tools. None is installed.
add_executable(bench_callers tools/callers.c)
target_link_libraries(bench_callers PRIVATE wgd_wireguard)
add_executable(bench_cipher tools/cipher.c)
target_link_libraries(bench_cipher PRIVATE wgd_crypto)
add_executable(bench_crowd tools/crowd.c)
target_link_libraries(bench_crowd PRIVATE wgd_node)
add_executable(bench_flood tools/flood.c)
target_link_libraries(bench_flood PRIVATE wgd_base)
add_custom_target(bench_tools DEPENDS bench_callers bench_cipher bench_crowd bench_flood)

# The daemon with the cipher cut out, which shows what the rest of the path costs. It sends
# plaintext, so it is built only when the benchmark asks for it.
get_target_property(directory wgd SOURCE_DIR)
add_executable(bench_no_cipher EXCLUDE_FROM_ALL ${directory}/main.c tools/no_cipher.c)
target_link_libraries(bench_no_cipher PRIVATE wgd_monitor)
target_link_options(bench_no_cipher PRIVATE LINKER:--wrap=aead_seal_batch,--wrap=aead_open_batch)
add_dependencies(bench_tools bench_no_cipher)
