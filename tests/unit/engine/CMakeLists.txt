wgd_test(engine_events_test SOURCES events_test.c LIBS wgd_engine)
target_link_options(engine_events_test PRIVATE LINKER:--wrap=instant_now)
