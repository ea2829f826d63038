add_library(config_scratch STATIC scratch.c)
target_link_libraries(config_scratch PUBLIC wgd_config test_support)

foreach(name card edit import load memory parse request samples save)
  wgd_test(config_${name} SOURCES ${name}_test.c LIBS config_scratch)
endforeach()
foreach(call malloc calloc reallocarray strdup asprintf __asprintf_chk free)
  target_link_options(config_memory PRIVATE LINKER:--wrap=${call})
endforeach()
