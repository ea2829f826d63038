# The makers' source releases that wgd can be built with, each pinned by its hash.
#
# As a script, `cmake -DNAME=musl -DINTO=DIR -P sources.cmake` unpacks one as DIR.

cmake_policy(VERSION 3.22)
if(DEFINED ENV{WGD_SOURCES})
  set(source_directory $ENV{WGD_SOURCES})
else()
  set(source_directory ${CMAKE_CURRENT_LIST_DIR}/../build/sources)
endif()

# The SHA-256, the makers' address, and the place of the same file in Debian's archive.
set(source_c-ares 9364b70a12eb59a06830fb488d9357f90100dff0d98b23ea3593a183d43e6f2f
  https://github.com/c-ares/c-ares/releases/download/v1.34.9/c-ares-1.34.9.tar.gz
  c/c-ares/c-ares_1.34.9.orig.tar.gz)
set(source_cmocka 810570eb0b8d64804331f82b29ff47c790ce9cd6b163e98d47a4807047ecad82
  https://cmocka.org/files/1.1/cmocka-1.1.7.tar.xz
  c/cmocka/cmocka_1.1.7.orig.tar.xz)
set(source_jansson c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b
  https://github.com/akheron/jansson/archive/refs/tags/v2.14.tar.gz
  j/jansson/jansson_2.14.orig.tar.gz)
set(source_libev 507eb7b8d1015fbec5b935f34ebed15bf346bed04a11ab82b8eee848c4205aea
  http://dist.schmorp.de/libev/Attic/libev-4.33.tar.gz
  libe/libev/libev_4.33.orig.tar.gz)
set(source_libmceliece 126a44294e82d2b089adf412dec61b3d943ef279087f93293666c4a2b2558b73
  https://lib.mceliece.org/libmceliece-20241009.tar.gz
  libm/libmceliece/libmceliece_0~20241009.orig.tar.gz)
set(source_libmnl 274b9b919ef3152bfb3da3a13c950dd60d6e2bcd54230ffeca298d03b40d0525
  https://www.netfilter.org/pub/libmnl/libmnl-1.0.5.tar.bz2
  libm/libmnl/libmnl_1.0.5.orig.tar.bz2)
set(source_libseccomp 83b6085232d1588c379dc9b9cae47bb37407cf262e6e74993c61ba72d2a784dc
  https://github.com/seccomp/libseccomp/releases/download/v2.6.0/libseccomp-2.6.0.tar.gz
  libs/libseccomp/libseccomp_2.6.0.orig.tar.gz)
set(source_libsodium 5838bb0c3da6148c24ebe531d1ed1297de9a87aea77d426bcd99f289e681631c
  https://github.com/jedisct1/libsodium/archive/refs/tags/1.0.22-RELEASE.tar.gz
  libs/libsodium/libsodium_1.0.22.orig.tar.gz)
set(source_musl d585fd3b613c66151fc3249e8ed44f77020cb5e6c1e635a616d3f9f82460512a
  https://musl.libc.org/releases/musl-1.2.6.tar.gz
  m/musl/musl_1.2.6.orig.tar.gz)
set(source_qrencode e455d9732f8041cf5b9c388e345a641fd15707860f928e94507b1961256a6923
  https://fukuchi.org/works/qrencode/qrencode-4.1.1.tar.bz2
  q/qrencode/qrencode_4.1.1.orig.tar.bz2)

# A file that is there already is used. Otherwise it comes from $WGD_DEBIAN_MIRROR, if that is set,
# or from its makers.
function(wgd_fetch out hash makers debian)
  cmake_path(GET debian FILENAME file)
  set(file ${source_directory}/${file})
  set(${out} ${file} PARENT_SCOPE)
  if(NOT "$ENV{WGD_DEBIAN_MIRROR}" STREQUAL "")
    set(mirrored $ENV{WGD_DEBIAN_MIRROR}pool/main/${debian})
  endif()
  foreach(address IN ITEMS here ${mirrored} ${makers})
    if(NOT address STREQUAL here)
      file(DOWNLOAD ${address} ${file} TLS_VERIFY ON INACTIVITY_TIMEOUT 60 STATUS ignored)
    endif()
    if(EXISTS ${file})
      file(SHA256 ${file} found)
      if(found STREQUAL hash)
        return()
      endif()
    endif()
  endforeach()
  file(REMOVE ${file})
  message(FATAL_ERROR "Cannot get ${makers} with the SHA-256 ${hash}. Save it as ${file}.")
endfunction()

function(wgd_unpack name directory)
  wgd_fetch(file ${source_${name}})
  file(REMOVE_RECURSE ${directory} ${directory}.new)
  file(ARCHIVE_EXTRACT INPUT ${file} DESTINATION ${directory}.new)
  file(GLOB top ${directory}.new/*)
  file(RENAME ${top} ${directory})
  file(REMOVE_RECURSE ${directory}.new)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  wgd_unpack(${NAME} ${INTO})
endif()
