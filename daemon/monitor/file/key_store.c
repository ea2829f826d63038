#include "daemon/monitor/file/key_store.h"
#include "base/file.h"
#include "config/request/socket.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A whole number of pages, of any size that a kernel has. */
#define SLOT_LEN (512 * 1024)

#define DISK_DIRECTORY "/var/tmp"
#define DISK_ROOM_MIN ((uint64_t)1 << 30)

/* The id is a place's first member, so either argument may be an id or a place. */
static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct key_id));
}

static const struct key_place *find(const struct buffer *places, const struct key_id *id)
{
	return bsearch(id, buffer_text(places), places->len / sizeof(struct key_place),
		       sizeof(struct key_place), compare_ids);
}

static void sort(struct buffer *places)
{
	if (places->len)
		qsort(places->data, places->len / sizeof(struct key_place),
		      sizeof(struct key_place), compare_ids);
}

void key_store_fini(struct key_store *store)
{
	if (store->is_open) {
		close(store->fd);
		close(store->read_only_fd);
	}
	buffer_fini(&store->places);
	*store = (struct key_store){0};
}

/* The kernel can take back the pages of a file on a disk, but without swap not those of one in
 * memory. Public keys are no secret, and the file has no name for anybody to open. */
static int create_file(void)
{
	struct statvfs disk;
	const bool has_room = statvfs(DISK_DIRECTORY, &disk) == 0 &&
			      (uint64_t)disk.f_bavail * disk.f_frsize >= DISK_ROOM_MIN;
	const int fd =
		has_room ? open(DISK_DIRECTORY, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600) : -1;

	return fd >= 0 ? fd : memfd_create("rosenpass-public-keys", MFD_CLOEXEC);
}

/* Without /proc, only a name can open it a second time. */
static int create_named(int *read_only_fd)
{
	char path[] = STATE_DIRECTORY "/keys-XXXXXX";
	const int fd = file_make_directory(STATE_DIRECTORY, 0700, &(struct error){0}) == 0
			       ? mkostemp(path, O_CLOEXEC)
			       : -1;

	if (fd >= 0) {
		*read_only_fd = open(path, O_RDONLY | O_CLOEXEC);
		unlink(path);
	}
	return fd;
}

static bool open_file(struct key_store *store)
{
	char path[sizeof("/proc/self/fd/2147483647")];

	store->fd = create_file();
	if (store->fd < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", store->fd);
	store->read_only_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (store->read_only_fd < 0 && errno == ENOENT) {
		close(store->fd);
		store->fd = create_named(&store->read_only_fd);
	}
	store->is_open = store->read_only_fd >= 0;
	if (!store->is_open && store->fd >= 0)
		close(store->fd);
	return store->is_open;
}

struct addition {
	struct key_store *store;
	const struct config *config;
	struct buffer *places, fresh;
	struct mceliece_public *scratch;
};

static int add_key(struct addition *a, const struct config_key_file *key, struct error *error)
{
	const struct key_place *known = find(&a->store->places, &key->id);
	const struct key_place place = known ? *known : (struct key_place){key->id, a->store->end};

	if (!key->file.text || key->fault)
		return 0;
	buffer_append(a->places, &place, sizeof(place));
	if (known)
		return 0;

	const int failure = config_read_key(a->config, a->scratch, key, error);

	if (failure)
		return failure;
	errno = ENOSPC; /* For a short write. */
	if ((!a->store->is_open && !open_file(a->store)) ||
	    pwrite(a->store->fd, a->scratch, sizeof(*a->scratch), (off_t)place.offset) !=
		    sizeof(*a->scratch)) {
		error_set(error, "%s:%u: cannot keep a copy of %s: %m", a->config->path,
			  key->file.line, key->file.text);
		return -errno;
	}
	a->store->end += SLOT_LEN;
	buffer_append(&a->fresh, &place, sizeof(place));
	return 0;
}

int key_store_add(struct key_store *store, struct buffer *places, const struct config *config,
		  struct error *error)
{
	struct addition a = {store, config, places, {0}, malloc(sizeof(*a.scratch))};
	int failure = a.scratch ? add_key(&a, &config->rosenpass_key, error) : -ENOMEM;

	for (size_t i = 0; i < config->peer_count && !failure; i++)
		failure = add_key(&a, &config->peers[i].rosenpass_key, error);
	buffer_append(&store->places, a.fresh.data, a.fresh.len);
	sort(&store->places);
	sort(places);
	if (!failure && places->failed)
		failure = -ENOMEM;
	if (failure == -ENOMEM)
		error_set(error, "out of memory");
	buffer_fini(&a.fresh);
	free(a.scratch);
	return failure;
}

void key_store_keep(struct key_store *store, const struct buffer *places)
{
	BUFFER_FOREACH (const struct key_place, place, &store->places)
		if (!find(places, &place->id))
			fallocate(store->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  (off_t)place->offset, SLOT_LEN);
	buffer_fini(&store->places);
	buffer_append(&store->places, places->data, places->len);
}

struct message *key_store_offer(const struct key_store *store, const struct buffer *places)
{
	return message_with_fd(message_new(MONITOR_PUBLIC_KEYS, places->data, places->len),
			       store->read_only_fd);
}
