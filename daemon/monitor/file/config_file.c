#include "daemon/monitor/file/config_file.h"

#include "config/file/canonical.h"
#include <string.h>

void config_file_fini(struct config_file *file)
{
	buffer_fini(&file->keys);
	key_outs_fini(&file->outs);
	config_fini(&file->config);
	*file = (struct config_file){0};
}

int config_file_load(struct config_file *file, const char *path, enum config_mode mode,
		     const struct config *earlier, struct key_store *store, struct error *error)
{
	*file = (struct config_file){0};

	stat(path, &file->info);

	int failure = config_load(&file->config, path, mode, earlier, error);

	if (!failure)
		failure = key_store_add(store, &file->keys, &file->config, error);
	if (!failure && (!key_outs_init(&file->outs, &file->config) ||
			 config_digest(&file->digest, &file->config) < 0))
		failure = value_fail(error, path, 0, -ENOMEM, "");
	if (failure)
		config_file_fini(file);
	return failure;
}

bool config_file_is_stale(const struct config_file *file)
{
	struct stat now;

	return stat(file->config.path, &now) == 0 &&
	       (now.st_ino != file->info.st_ino ||
		memcmp(&now.st_ctim, &file->info.st_ctim, sizeof(now.st_ctim)) != 0);
}
