wgd_test(vectors_blake2s SOURCES blake2s_vectors_test.c)
