# Each NAME.SECTION.scd becomes the man page NAME.SECTION.

find_program(SCDOC scdoc)
if(NOT SCDOC)
  message(WARNING "scdoc was not found, so the man pages will not be built or installed")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.scd)
foreach(source ${sources})
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "[0-9]$" section ${page})
  add_custom_command(OUTPUT ${page} COMMAND ${SCDOC} < ${source} > ${page} DEPENDS ${source})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND pages ${page})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
