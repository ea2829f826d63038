#include "tests/support/vectors.h"

#include "crypto/encoding.h"
#include "tests/support/test.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_SKIPPED 77

void test_data_require(void)
{
	if (getenv("WGD_TEST_DATA"))
		return;
	puts("skipped: WGD_TEST_DATA does not name the outside test data");
	exit(getenv("CI") ? EXIT_FAILURE : EXIT_SKIPPED);
}

const char *test_data_path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("WGD_TEST_DATA"), name);
	return path;
}

static FILE *open_data(const char *name)
{
	FILE *in = fopen(test_data_path(name), "re");

	if (!in)
		fail_msg("cannot open %s", test_data_path(name));
	return in;
}

void test_data_read(void *out, size_t len, const char *name)
{
	FILE *in = open_data(name);

	assert_int_equal(fread(out, 1, len, in), len);
	assert_int_equal(fgetc(in), EOF);
	fclose(in);
}

static void *grow(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count + 1, size);
	if (!array)
		abort();
	memset((char *)array + count * size, 0, size);
	return array;
}

static void add_field(struct vector_record *record, char *line)
{
	const char *name = strtok(line, " =\n");
	const char *hex = strtok(NULL, " =\n");
	size_t len = hex ? strlen(hex) / 2 : 0;
	uint8_t *data = grow(NULL, len, 1);

	assert_true(!hex || hex_decode(data, len, hex));
	record->fields = grow(record->fields, record->count, sizeof(*record->fields));
	record->fields[record->count++] = (struct vector_field){strdup(name), {data, len}};
}

struct vector_file vector_file_read(const char *name)
{
	FILE *in = open_data(name);
	struct vector_file file = {0};
	bool in_record = false;
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, in) > 0) {
		if (line[0] == '\n')
			in_record = false;
		if (line[0] == '\n' || line[0] == '#')
			continue;
		if (!in_record)
			file.records = grow(file.records, file.count++, sizeof(*file.records));
		in_record = true;
		add_field(&file.records[file.count - 1], line);
	}
	free(line);
	fclose(in);
	assert_true(file.count > 0);
	return file;
}

void vector_file_free(struct vector_file *file)
{
	for (size_t r = 0; r < file->count; r++) {
		for (size_t f = 0; f < file->records[r].count; f++) {
			free(file->records[r].fields[f].name);
			free((void *)file->records[r].fields[f].value.data);
		}
		free(file->records[r].fields);
	}
	free(file->records);
}

static const struct vector_field *find(const struct vector_record *record, const char *name)
{
	for (size_t i = 0; i < record->count; i++)
		if (strcmp(record->fields[i].name, name) == 0)
			return &record->fields[i];
	return NULL;
}

bool vector_has(const struct vector_record *record, const char *name)
{
	return find(record, name) != NULL;
}

struct bytes vector_get(const struct vector_record *record, const char *name)
{
	const struct vector_field *field = find(record, name);

	if (field)
		return field->value;
	fail_msg("the record has no field %s", name);
	abort();
}

void vector_copy(void *out, size_t len, const struct vector_record *record, const char *name)
{
	struct bytes value = vector_get(record, name);

	assert_int_equal(value.len, len);
	memcpy(out, value.data, len);
}

uint64_t vector_number(const struct vector_record *record, const char *name)
{
	struct bytes value = vector_get(record, name);
	uint64_t number = 0;

	for (size_t i = 0; i < value.len; i++)
		number = number << 8 | value.data[i];
	return number;
}

void vector_expect(const struct vector_record *record, const char *name, const void *got,
		   size_t len)
{
	struct bytes value = vector_get(record, name);

	if (value.len != len || memcmp(value.data, got, len) != 0)
		fail_msg("%s differs from the known answer", name);
}
