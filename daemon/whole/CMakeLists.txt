# wgd and wgctl as one program, for the static build.
add_executable(whole EXCLUDE_FROM_ALL main.c ../monitor/main.c ../wgctl/main.c)
set_source_files_properties(../monitor/main.c PROPERTIES COMPILE_DEFINITIONS main=wgd_main)
set_source_files_properties(../wgctl/main.c PROPERTIES COMPILE_DEFINITIONS main=wgctl_main)
set_source_files_properties(../monitor/main.c ../wgctl/main.c
  PROPERTIES COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/mains.h")
target_link_libraries(whole PRIVATE wgd_monitor wgd_wgctl)
target_link_options(whole PRIVATE LINKER:--gc-sections)
set_target_properties(whole PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
