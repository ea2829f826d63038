wgd_test(ipc_channel_test SOURCES channel_test.c LIBS wgd_ipc)
