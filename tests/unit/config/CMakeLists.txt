add_library(config_scratch STATIC scratch.c)
target_link_libraries(config_scratch PUBLIC wgd_config test_support)

foreach(path card/card edit/edit edit/reload edit/save file/load file/parse file/samples import/import memory
        request/request)
  cmake_path(GET path FILENAME name)
  wgd_test(config_${name} SOURCES ${path}_test.c LIBS config_scratch)
endforeach()
foreach(call malloc calloc reallocarray strdup asprintf __asprintf_chk free)
  target_link_options(config_memory PRIVATE LINKER:--wrap=${call})
endforeach()
