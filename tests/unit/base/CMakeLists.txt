foreach(name addr containers file log prefix_map)
  wgd_test(base_${name}_test SOURCES ${name}_test.c LIBS wgd_base)
endforeach()
target_link_options(base_containers_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=free)
