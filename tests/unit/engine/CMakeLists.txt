wgd_test(engine_channel_test SOURCES channel_test.c LIBS wgd_channel)
wgd_test(engine_events_test SOURCES events_test.c LIBS wgd_engine)
target_link_options(engine_events_test PRIVATE LINKER:--wrap=instant_now)

# For tests/system/test_sandbox.py.
add_executable(sandbox_probe sandbox_probe.c)
target_link_libraries(sandbox_probe PRIVATE wgd_sandbox wgd_kernel)
