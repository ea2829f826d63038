add_library(wgd_rosenpass STATIC
  answers.c biscuit.c cookie.c handshake.c hash.c inbox.c initiator.c job.c key.c message.c peer.c
  profile.c responder.c server.c verdict.c)
target_link_libraries(wgd_rosenpass PUBLIC wgd_crypto)
