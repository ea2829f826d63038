# The packet path, which the engine runs.
add_library(wgd_tun STATIC
  kernel/departures.c kernel/messages.c kernel/stream.c kernel/tun_io.c kernel/udp_receive.c
  kernel/udp_send.c packet/coalesce.c packet/deframe.c packet/segment.c)
target_link_libraries(wgd_tun PUBLIC wgd_base)

# Making devices, sockets and routes, which only the monitor may do.
add_library(wgd_kernel STATIC
  kernel/device.c kernel/quirks.c kernel/tcp.c kernel/udp.c
  kernel/network/conntrack.c kernel/network/link.c kernel/network/netlink.c
  kernel/network/nftables.c kernel/network/route.c kernel/network/rule.c kernel/network/settings.c
  kernel/network/tables.c)
target_link_libraries(wgd_kernel PUBLIC wgd_base PkgConfig::mnl)
