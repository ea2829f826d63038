/* Known answers from outside the repository, in the directory that $WGD_TEST_DATA names.
 *
 * A vector file is records of `name = hex` lines, with an empty line between records. Whatever is
 * missing or malformed fails the running cmocka test. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *data;
	size_t len;
};

struct vector_field {
	char *name;
	struct bytes value;
};

struct vector_record {
	struct vector_field *fields;
	size_t count;
};

struct vector_file {
	struct vector_record *records;
	size_t count;
};

/* Call first in main(). Without the data it ends the program as skipped or, in CI, as failed. */
void test_data_require(void);
/* The path of a file under the data directory, good until the next call. */
const char *test_data_path(const char *name);
/* Reads a file that must have exactly @len bytes. */
void test_data_read(void *out, size_t len, const char *name);

/* @name is under the data directory, such as "vectors/primitives/blake2s.txt". */
struct vector_file vector_file_read(const char *name);
void vector_file_free(struct vector_file *file);

bool vector_has(const struct vector_record *record, const char *name);
struct bytes vector_get(const struct vector_record *record, const char *name);
/* Copies a field that must have exactly @len bytes. */
void vector_copy(void *out, size_t len, const struct vector_record *record, const char *name);
/* Reads a field as a big-endian number. */
uint64_t vector_number(const struct vector_record *record, const char *name);
/* Fails unless the field is exactly these bytes. */
void vector_expect(const struct vector_record *record, const char *name, const void *got,
		   size_t len);
