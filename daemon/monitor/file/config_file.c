#include "daemon/monitor/file/config_file.h"

#include "crypto/blake2b.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void loaded_fini(struct loaded *file)
{
	for (size_t i = 0; i < file->key_count; i++)
		close(file->keys[i].fd);
	free(file->keys);
	names_fini(&file->names);
	key_outs_fini(&file->outs);
	config_fini(&file->config);
	*file = (struct loaded){0};
}

/* The id is a key's first member, so either argument may be an id or a key. */
static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct key_id));
}

static int seal(const struct mceliece_public *bytes)
{
	int fd = memfd_create("rosenpass-public-key", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -1;
	errno = ENOMEM; /* For a short write. */
	if (write(fd, bytes, sizeof(*bytes)) == sizeof(*bytes) &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0)
		return fd;
	close(fd);
	return -1;
}

static int add_key(struct loaded *file, const struct config_key_file *key, const struct loaded *old,
		   struct mceliece_public *scratch, struct error *error)
{
	if (!key->file.text)
		return 0;

	const struct public_key *known =
		old->key_count
			? bsearch(&key->id, old->keys, old->key_count, sizeof(*known), compare_ids)
			: NULL;
	int failure = known ? 0 : config_read_key(&file->config, scratch, key, error);

	if (failure)
		return failure;

	int fd = known ? fcntl(known->fd, F_DUPFD_CLOEXEC, 0) : seal(scratch);

	if (fd < 0) {
		error_set(error, "%s:%u: cannot keep %s in memory: %m", file->config.path,
			  key->file.line, key->file.text);
		return -errno;
	}
	file->keys[file->key_count++] = (struct public_key){key->id, fd};
	return 0;
}

static int add_keys(struct loaded *file, const struct loaded *old, struct error *error)
{
	const struct config *config = &file->config;
	struct mceliece_public *scratch = malloc(sizeof(*scratch));
	int failure = -ENOMEM;

	file->keys = calloc(config->peer_count + 1, sizeof(*file->keys));
	if (scratch && file->keys)
		failure = add_key(file, &config->rosenpass_key, old, scratch, error);
	for (size_t i = 0; i < config->peer_count && !failure; i++)
		failure = add_key(file, &config->peers[i].rosenpass_key, old, scratch, error);
	free(scratch);
	if (!failure)
		qsort(file->keys, file->key_count, sizeof(*file->keys), compare_ids);
	return failure;
}

/* The canonical form hides secrets, so those are added. */
static bool make_digest(struct key_id *out, const struct config *config)
{
	struct buffer text = {0};

	config_format_canonical(&text, config);
	buffer_append(&text, &config->private_key, sizeof(config->private_key));
	for (size_t i = 0; i < config->peer_count; i++)
		buffer_append(&text, &config->peers[i].preshared_key, sizeof(struct sym_key));
	for (size_t kind = 0; kind < CONFIG_HOOK_COUNT; kind++)
		for (size_t i = 0; i < config->hooks[kind].count; i++)
			buffer_printf(&text, "%s\n", config->hooks[kind].items[i]);

	bool made = !text.failed;

	blake2b(out->bytes, NULL, 0, text.data, text.len);
	buffer_fini(&text);
	return made;
}

int loaded_read(struct loaded *file, const char *path, enum config_mode mode,
		const struct loaded *old, struct error *error)
{
	*file = (struct loaded){0};

	int failure = config_load(&file->config, path, mode, error);

	if (failure)
		return failure;
	error_set(error, "out of memory");
	failure = add_keys(file, old, error);
	if (!failure && (!names_from_config(&file->names, &file->config) ||
			 !key_outs_init(&file->outs, &file->config) ||
			 !make_digest(&file->digest, &file->config)))
		failure = -ENOMEM;
	if (failure) {
		loaded_fini(file);
		return failure;
	}
	names_inherit(&file->names, &old->names);
	config_warn(&file->config);
	return 0;
}

int loaded_to_request(struct request *out, const struct loaded *file)
{
	int error = config_to_request(out, &file->config);

	for (size_t i = 0; !error && i < out->peer_count; i++) {
		for (int rosenpass = 0; rosenpass <= 1; rosenpass++) {
			const struct name *name =
				names_find(&file->names, &out->peers[i].public_key, rosenpass);

			if (name)
				name_fill_block(name, &out->peers[i]);
		}
	}
	return error;
}
