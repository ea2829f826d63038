add_library(wgd_wireguard STATIC
  admission.c alarm.c device.c endpoints.c handshake.c initiator.c lifetime.c pacing.c peer.c
  receive.c responder.c send.c timers.c
  handshake/backlog.c handshake/cookie.c handshake/fields.c handshake/noise.c handshake/parts.c
  handshake/ratelimit.c
  packet/allowed_ips.c packet/ecn.c packet/fair_queue.c packet/gather.c packet/icmp.c
  packet/staged.c packet/verdict.c
  session/index.c session/replay.c session/slots.c)
target_link_libraries(wgd_wireguard PUBLIC wgd_crypto)
