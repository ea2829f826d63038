# wgd_options carries the language level, warnings and hardening of every target.

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()

add_library(wgd_options INTERFACE)
target_include_directories(wgd_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(wgd_options INTERFACE
  _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64 WGD_VERSION="${PROJECT_VERSION}")
include(CheckSymbolExists)
check_symbol_exists(mallinfo2 malloc.h WGD_HAS_MALLINFO2)
target_compile_definitions(wgd_options INTERFACE $<$<BOOL:${WGD_HAS_MALLINFO2}>:WGD_HAS_MALLINFO2>)
# Assertions guard our own invariants, so they stay on in every build type.
target_compile_options(wgd_options INTERFACE
  -UNDEBUG -Wall -Wextra -Wconversion -Wshadow -Wvla -Wformat=2 -Wundef -Wstrict-prototypes
  -Wmissing-prototypes -Wimplicit-fallthrough -Wwrite-strings
  -fstack-protector-strong -fstack-clash-protection -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<BOOL:${WGD_WERROR}>:-Werror>)
target_link_options(wgd_options INTERFACE LINKER:-z,relro,-z,now,-z,noexecstack)

if(WGD_SANITIZE)
  target_compile_options(wgd_options INTERFACE
    -fsanitize=${WGD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(wgd_options INTERFACE -fsanitize=${WGD_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug" AND NOT CMAKE_C_FLAGS MATCHES "_FORTIFY_SOURCE")
  target_compile_options(wgd_options INTERFACE -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
