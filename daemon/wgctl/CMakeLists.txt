# Everything but main(), so that tests link what ships.
add_library(wgd_wgctl STATIC)
add_subdirectory(cli)
add_subdirectory(client)
add_subdirectory(files)
add_subdirectory(peer)
add_subdirectory(join)
add_subdirectory(status)
add_subdirectory(doctor)
add_subdirectory(container)
target_link_libraries(wgd_wgctl PUBLIC
  wgd_config wgd_kernel wgd_node wgd_sandbox wgd_tun PkgConfig::jansson PkgConfig::qrencode)

add_executable(wgctl main.c)
target_link_libraries(wgctl PRIVATE wgd_wgctl)
set_target_properties(wgctl PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
