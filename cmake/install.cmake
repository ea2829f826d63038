# What `cmake --install` copies. The man pages are in docs/man/CMakeLists.txt.

# systemd looks in lib/ whatever the directory for libraries is called.
set(WGD_UNIT_DIR lib/systemd/system CACHE STRING "Where systemd units are installed")
set(WGD_SYSUSERS_DIR lib/sysusers.d CACHE STRING "Where the sysusers file is installed")

foreach(program wgd wgctl)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()

# The units name the programs by absolute path, which --prefix can change as late as this.
foreach(unit wgd@.service wgd-block@.service wgd-keys@.service wgd-metrics.service)
  install(CODE "
    set(bindir \"${CMAKE_INSTALL_BINDIR}\")
    cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}/\")
    cmake_path(ABSOLUTE_PATH bindir NORMALIZE)
    configure_file(\"${PROJECT_SOURCE_DIR}/systemd/${unit}.in\"
                   \"${PROJECT_BINARY_DIR}/systemd/${unit}\" @ONLY)")
  install(FILES ${PROJECT_BINARY_DIR}/systemd/${unit} DESTINATION ${WGD_UNIT_DIR})
endforeach()
install(FILES systemd/wgd.target DESTINATION ${WGD_UNIT_DIR})
install(FILES systemd/wgd.sysusers DESTINATION ${WGD_SYSUSERS_DIR} RENAME wgd.conf)

install(PROGRAMS packaging/setup DESTINATION lib/wgd)

file(GLOB completions CONFIGURE_DEPENDS completion/*)
foreach(completion ${completions})
  cmake_path(GET completion STEM program)
  install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME ${program})
endforeach()

file(GLOB notes CONFIGURE_DEPENDS *.md)
install(FILES ${notes} LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.scd)
