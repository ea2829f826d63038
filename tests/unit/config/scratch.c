#include "tests/unit/config/scratch.h"

#include "base/file.h"
#include "config/file/canonical.h"
#include "crypto/init.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char directory[] = "/tmp/wgd-config-XXXXXX";

int scratch_enter(void **state)
{
	(void)state;
	return crypto_init() && mkdtemp(directory) ? chdir(directory) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
	(void)info, (void)kind, (void)place;
	return remove(path);
}

int scratch_leave(void **state)
{
	(void)state;
	return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void scratch_write_bytes(const char *path, const void *bytes, size_t len)
{
	unlink(path);

	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, bytes, len), len);
	assert_int_equal(close(fd), 0);
}

void scratch_write(const char *path, const char *text)
{
	scratch_write_bytes(path, text, strlen(text));
}

const char *scratch_read(const char *path)
{
	static struct buffer text;
	struct error error;

	buffer_truncate(&text, 0);
	assert_int_equal(file_read(&text, NULL, path, CONFIG_FILE_MAX, &error), 0);
	return buffer_text(&text);
}

void scratch_write_keys(void)
{
	static struct mceliece_public public;
	struct mceliece_secret secret;
	uint8_t older[MCELIECE_SHORT_SECRET_LEN];

	mceliece_generate(&public, &secret, crypto_rng());
	mceliece_secret_export_short(older, &secret);
	scratch_write_bytes("sk", &secret, sizeof(secret));
	scratch_write_bytes("sk-0.2", older, sizeof(older));
	scratch_write_bytes("pk", &public, sizeof(public));
	scratch_write_bytes("pk1", memset(&public, 1, sizeof(public)), sizeof(public));
	scratch_write_bytes("pk2", memset(&public, 2, sizeof(public)), sizeof(public));
}

const char *canonical(const struct config *config)
{
	static struct buffer text;

	buffer_truncate(&text, 0);
	config_format_canonical(&text, config);
	assert_false(text.failed);
	return text.data;
}

void repeat(struct buffer *out, const char *text, size_t count)
{
	while (count-- > 0)
		buffer_append_text(out, text);
}
