#include "config/value/key_file.h"

#include "base/file.h"
#include "base/time/clock.h"
#include "crypto/blake2b.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* More than any key, so that a wrong file is told by its length. */
#define FILE_TIME_STEP_S 2
#define KEY_FILE_MAX (1U << 20)

struct key_id key_id_of(const struct mceliece_public *key)
{
	struct key_id id;

	blake2b_of(id.bytes, NULL, 0, key->bytes, sizeof(key->bytes));
	return id;
}

static int refuse_length(const char *path, size_t len, const char *wanted, struct error *error)
{
	const char *guess = "";

	if (len == MCELIECE_PUBLIC_LEN)
		guess = "; this is a public key";
	else if (len == MCELIECE_SECRET_LEN || len == MCELIECE_SHORT_SECRET_LEN)
		guess = "; this is a secret key";
	error_set(error, "%s: has %zu bytes, where a Rosenpass %s%s", path, len, wanted, guess);
	return -EINVAL;
}

struct key_file_suffix key_file_suffix(const struct mceliece_public *key)
{
	struct key_file_suffix suffix;

	snprintf(suffix.text, sizeof(suffix.text), KEY_FILE_DIRECTORY_SUFFIX "/%.*s.pqpk",
		 KEY_FILE_ID_DIGITS, key_to_hex(key_id_of(key).bytes).text);
	return suffix;
}

struct key_stamp key_file_stamp(const char *path)
{
	struct stat info;

	/* File times are coarse, so a file that has just changed can change again unseen. */
	if (stat(path, &info) < 0 || time(NULL) <= info.st_ctime + FILE_TIME_STEP_S)
		return (struct key_stamp){0};
	return (struct key_stamp){info.st_dev, info.st_ino,
				  (uint64_t)info.st_ctime * NS_PER_S +
					  (uint64_t)info.st_ctim.tv_nsec};
}

int key_file_read_public(struct mceliece_public *out, const char *path, struct error *error)
{
	struct buffer bytes = {0};
	int result = file_read(&bytes, NULL, path, KEY_FILE_MAX, error);

	if (!result && bytes.len != sizeof(out->bytes))
		result = refuse_length(path, bytes.len, "public key has 524160", error);
	if (!result)
		memcpy(out->bytes, bytes.data, bytes.len);
	buffer_fini(&bytes);
	return result;
}

int key_file_read_secret(struct mceliece_secret *out, struct stat *info, const char *path,
			 struct error *error)
{
	struct buffer bytes = {0};
	int result = file_read(&bytes, info, path, KEY_FILE_MAX, error);

	if (!result && !mceliece_secret_import(out, (const uint8_t *)bytes.data, bytes.len))
		result = refuse_length(path, bytes.len, "secret key has 13568 or 13608", error);
	buffer_fini(&bytes);
	return result;
}
