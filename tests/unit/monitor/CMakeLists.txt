add_subdirectory(network)
