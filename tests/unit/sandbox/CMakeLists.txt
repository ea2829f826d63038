# For tests/system/safety/test_sandbox.py.
add_executable(sandbox_probe sandbox_probe.c)
target_link_libraries(sandbox_probe PRIVATE wgd_sandbox wgd_kernel)
