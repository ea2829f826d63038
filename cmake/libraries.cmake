# The libraries that wgd is built on. All that are missing are named at once.

option(WGD_BUILD_MCELIECE "Download and build libmceliece, if it is absent or too old" OFF)

include(CheckCSourceCompiles)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(missing "")

macro(wgd_find_module name module)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  if(NOT ${name}_FOUND)
    list(APPEND missing ${module})
  endif()
endmacro()

# Defines lib::NAME for a library that has no pkg-config file, if its header has the WORD.
# ./bootstrap puts what the system lacks under build/deps.
function(wgd_find_library name header word)
  set(places ${PROJECT_BINARY_DIR}/deps)
  if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND places ${PROJECT_SOURCE_DIR}/build/deps)
  endif()
  find_path(directory ${header} HINTS ${places} PATH_SUFFIXES include libev NO_CACHE)
  find_library(library ${name} HINTS ${places} PATH_SUFFIXES lib NO_CACHE)
  if(directory AND library)
    file(STRINGS ${directory}/${header} lines REGEX ${word})
  endif()
  if(lines)
    add_library(lib::${name} UNKNOWN IMPORTED)
    set_target_properties(lib::${name} PROPERTIES
      IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${directory})
  endif()
endfunction()

wgd_find_module(sodium libsodium>=1.0.18)
wgd_find_module(mnl libmnl)
wgd_find_module(jansson jansson>=2.11)
wgd_find_module(qrencode libqrencode)
wgd_find_module(seccomp libseccomp>=2.5)
wgd_find_module(cares libcares>=1.16)

wgd_find_library(ev ev.h ev_run)
if(NOT TARGET lib::ev)
  list(APPEND missing "libev>=4")
endif()

wgd_find_library(mceliece mceliece.h mceliece460896pc_enc)
if(NOT TARGET lib::mceliece AND WGD_BUILD_MCELIECE)
  message(STATUS "Building libmceliece")
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CURRENT_LIST_DIR}/build-mceliece
    ${PROJECT_BINARY_DIR}/deps ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_C_COMPILER})
  wgd_find_library(mceliece mceliece.h mceliece460896pc_enc)
endif()
if(NOT TARGET lib::mceliece)
  list(APPEND missing "libmceliece>=20241009, which -DWGD_BUILD_MCELIECE=ON downloads and builds")
endif()

foreach(header "sys/queue.h, which Alpine has in bsd-compat-headers"
               "linux/landlock.h, from the headers of Linux 5.13 or later")
  string(REGEX MATCH "^[^,]+" path ${header})
  string(MAKE_C_IDENTIFIER WGD_HAS_${path} found)
  set(CMAKE_REQUIRED_QUIET ON)
  check_c_source_compiles("#include <${path}>\nint main(void) { return 0; }" ${found})
  if(NOT ${found})
    unset(${found} CACHE)
    list(APPEND missing ${header})
  endif()
endforeach()

if(missing)
  list(JOIN missing "\n  " lines)
  message(FATAL_ERROR "wgd needs these, with their development files:\n  ${lines}\n")
endif()
