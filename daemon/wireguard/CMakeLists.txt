add_library(wgd_wireguard STATIC
  action/admission.c action/alarm.c action/device.c action/handshake.c action/initiator.c
  action/peer.c action/probe.c action/receive.c action/responder.c action/send.c
  handshake/backlog.c handshake/cookie.c handshake/fields.c handshake/noise.c handshake/parts.c
  handshake/ratelimit.c
  packet/allowed_ips.c packet/destinations.c packet/ecn.c packet/fair_queue.c packet/gather.c
  packet/icmp.c packet/staged.c packet/verdict.c
  path/pieces.c path/search.c
  session/index.c session/replay.c session/slots.c
  state/endpoints.c state/lifetime.c state/pacing.c state/timers.c)
target_link_libraries(wgd_wireguard PUBLIC wgd_crypto)
