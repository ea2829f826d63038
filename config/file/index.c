#include "config/file/index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef const struct config_peer *peer_pointer;

static int compare_key(const void *key, const void *item)
{
	return memcmp(key, &(*(const peer_pointer *)item)->public_key, sizeof(struct dh_public));
}

static int compare_peers(const void *a, const void *b)
{
	const peer_pointer x = *(const peer_pointer *)a, y = *(const peer_pointer *)b;
	const int order = compare_key(&x->public_key, b);

	return order ? order : (x > y) - (x < y);
}

int config_index_init(struct config_index *index, const struct config *config)
{
	*index = (struct config_index){
		.peers = calloc(config->peer_count + 1, sizeof(peer_pointer))};
	if (!index->peers)
		return -ENOMEM;
	for (; index->count < config->peer_count; index->count++)
		index->peers[index->count] = &config->peers[index->count];
	qsort(index->peers, index->count, sizeof(peer_pointer), compare_peers);
	return 0;
}

void config_index_fini(struct config_index *index)
{
	free(index->peers);
	*index = (struct config_index){0};
}

const struct config_peer *config_index_find(const struct config_index *index,
					    const struct dh_public *key)
{
	const peer_pointer *found =
		bsearch(key, index->peers, index->count, sizeof(peer_pointer), compare_key);

	return found ? *found : NULL;
}
