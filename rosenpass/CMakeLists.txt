add_library(wgd_rosenpass STATIC
  answers.c inbox.c initiator.c job.c peer.c responder.c server.c state.c
  handshake/biscuit.c handshake/cookie.c handshake/handshake.c handshake/hash.c handshake/key.c
  handshake/message.c handshake/profile.c handshake/verdict.c)
target_link_libraries(wgd_rosenpass PUBLIC wgd_crypto)
