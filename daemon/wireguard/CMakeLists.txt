add_library(wgd_wireguard STATIC
  admission.c
  allowed_ips.c
  backlog.c
  cookie.c
  device.c
  ecn.c
  endpoints.c
  handshake.c
  icmp.c
  index.c
  lifetime.c
  noise.c
  peer.c
  ratelimit.c
  receive.c
  replay.c
  send.c
  slots.c
  staged.c
  timers.c
  verdict.c)
target_link_libraries(wgd_wireguard PUBLIC wgd_crypto)
