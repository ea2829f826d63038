# The libraries that wgd is built on. Nothing is downloaded here.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium>=1.0.18)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(qrencode REQUIRED IMPORTED_TARGET libqrencode)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares>=1.16)

# wgd_find_library(NAME HEADER) defines lib::NAME for a library that has no pkg-config file.
# Where the distribution lacks one, ./bootstrap unpacks it under build/deps.
function(wgd_find_library name header)
  set(deps ${PROJECT_SOURCE_DIR}/build/deps/usr)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${deps}/include REQUIRED)
  find_library(${name}_LIBRARY ${name} HINTS ${deps}/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
  add_library(lib::${name} UNKNOWN IMPORTED)
  set_target_properties(lib::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

wgd_find_library(ev ev.h)
wgd_find_library(mceliece mceliece.h)
