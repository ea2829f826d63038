cmake_minimum_required(VERSION 3.22)
project(wgd VERSION 0.1.0 LANGUAGES C DESCRIPTION "WireGuard with Rosenpass built in")

option(WGD_WERROR "Treat warnings as errors" OFF)
set(WGD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(CTest)
include(GNUInstallDirs)
include(cmake/options.cmake)
include(cmake/libraries.cmake)

# From the bottom layer up: a directory links only to those listed before it.
add_subdirectory(base)
add_subdirectory(crypto)
add_subdirectory(rosenpass)
add_subdirectory(config)
add_subdirectory(tun)
add_subdirectory(daemon/wireguard)
add_subdirectory(daemon/node)
add_subdirectory(daemon/sandbox)
add_subdirectory(daemon/ipc)
add_subdirectory(daemon/engine)
add_subdirectory(daemon/monitor)
add_subdirectory(daemon/wgctl)

add_subdirectory(docs/man)
include(cmake/install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
