wgd_test(tun_offloads SOURCES offloads_test.c LIBS wgd_kernel wgd_tun)
target_link_options(tun_offloads PRIVATE LINKER:--wrap=send_messages,--wrap=sendmsg,--wrap=writev)
wgd_test(tun_kernel SOURCES kernel_test.c LIBS wgd_kernel)
