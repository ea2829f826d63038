wgd_test(tun_kernel SOURCES kernel_test.c LIBS wgd_kernel)
