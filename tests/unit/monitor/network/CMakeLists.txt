wgd_test(network_plan_test SOURCES plan_test.c LIBS wgd_monitor)
