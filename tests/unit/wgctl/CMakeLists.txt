wgd_test(wgctl_diagnose SOURCES diagnose_test.c LIBS wgd_wgctl)
wgd_test(wgctl_screen SOURCES screen_test.c LIBS wgd_wgctl)
