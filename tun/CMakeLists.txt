# The packet path, which the engine runs.
add_library(wgd_tun STATIC coalesce.c segment.c tun_io.c udp_receive.c udp_send.c)
target_link_libraries(wgd_tun PUBLIC wgd_base)

# Making devices, sockets and routes, which only the host may do.
add_library(wgd_kernel STATIC device.c link.c netlink.c route.c udp.c)
target_link_libraries(wgd_kernel PUBLIC wgd_base PkgConfig::mnl)
