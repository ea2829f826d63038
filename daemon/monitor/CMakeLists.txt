# Everything but main(), so that tests link what ships.
add_library(wgd_monitor STATIC options.c)
add_subdirectory(process)
add_subdirectory(network)
add_subdirectory(resolve)
add_subdirectory(file)
add_subdirectory(state)
add_subdirectory(supervisor)
add_subdirectory(mode)
target_link_libraries(wgd_monitor PUBLIC wgd_doorman wgd_engine wgd_kernel)

add_executable(wgd main.c)
target_link_libraries(wgd PRIVATE wgd_monitor)
set_target_properties(wgd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
