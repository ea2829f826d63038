add_library(rosenpass_party STATIC party.c)
target_link_libraries(rosenpass_party PUBLIC wgd_rosenpass test_support)

wgd_laws(rosenpass SOURCES exchange.c keyring.c model.c rules.c timing.c
  LIBS rosenpass_party wgd_node WRAP rp_keyed_hash)
wgd_laws(node SOURCES node.c LIBS sim)
