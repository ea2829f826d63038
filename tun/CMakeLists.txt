# The packet path, which the engine runs.
add_library(wgd_tun STATIC
  kernel/departures.c kernel/tun_io.c kernel/udp_receive.c kernel/udp_send.c packet/coalesce.c
  packet/segment.c)
target_link_libraries(wgd_tun PUBLIC wgd_base)

# Making devices, sockets and routes, which only the monitor may do.
add_library(wgd_kernel STATIC
  kernel/conntrack.c kernel/device.c kernel/link.c kernel/netlink.c kernel/nftables.c
  kernel/quirks.c kernel/route.c kernel/rule.c kernel/udp.c)
target_link_libraries(wgd_kernel PUBLIC wgd_base PkgConfig::mnl)
