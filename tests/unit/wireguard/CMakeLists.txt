wgd_test(wireguard_transcript_test SOURCES transcript_test.c LIBS wireguard_rig)
target_link_options(wireguard_transcript_test PRIVATE
  LINKER:--wrap=blake2s_final,--wrap=dh_agree,--wrap=kdf1,--wrap=kdf2,--wrap=kdf3)

wgd_test(wireguard_device_test SOURCES device_test.c LIBS wireguard_rig)
wgd_test(wireguard_packets_test SOURCES packets_test.c LIBS wireguard_rig)
wgd_test(wireguard_recorded SOURCES recorded_test.c LIBS wireguard_rig)
