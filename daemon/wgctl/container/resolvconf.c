#include "daemon/wgctl/container/resolvconf.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_PATH "/etc/resolv.conf"
/* It lasts as long as the container, as the change to the other does. */
#define SAVED_DIRECTORY "/var/lib/wgd"
#define SAVED_PATH SAVED_DIRECTORY "/resolv.conf"
#define TEXT_MAX 65536

/* The file is a mount, which other containers may share, so it cannot be replaced. */
static bool overwrite(const struct buffer *text)
{
	const int fd = open(SYSTEM_PATH, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	const bool is_done = fd >= 0 &&
			     write(fd, buffer_text(text), text->len) == (ssize_t)text->len &&
			     ftruncate(fd, (off_t)text->len) == 0;

	if (!is_done)
		log_error(SYSTEM_PATH ": %m");
	if (fd >= 0)
		close(fd);
	return is_done;
}

static bool add(void)
{
	CLEANUP(buffer_fini) struct buffer record = {0}, before = {0};
	struct error error = {"cannot read the record"};
	int result = file_read_rest(&record, STDIN_FILENO, TEXT_MAX);

	if (!result &&
	    (result = file_read(&before, NULL, SYSTEM_PATH, TEXT_MAX, &error)) == -ENOENT)
		result = 0;
	if (!result)
		result = file_make_directory(SAVED_DIRECTORY, 0700, &error);
	if (!result)
		result = file_create(SAVED_PATH, buffer_text(&before), before.len, 0644, &error);
	if (!result || result == -EEXIST)
		return overwrite(&record);
	log_error("%s", error.text);
	return false;
}

bool resolvconf_restore(void)
{
	CLEANUP(buffer_fini) struct buffer before = {0};
	struct error error;
	const int result = file_read(&before, NULL, SAVED_PATH, TEXT_MAX, &error);

	if (result && result != -ENOENT)
		log_error("%s", error.text);
	return result ? result == -ENOENT : overwrite(&before) && unlink(SAVED_PATH) == 0;
}

int resolvconf_main(int argc, char **argv)
{
	const bool adds = argc > 1 && strcmp(argv[1], "-a") == 0;

	log_init("resolvconf", NULL);
	if (adds || (argc > 1 && strcmp(argv[1], "-d") == 0))
		return (adds ? add() : resolvconf_restore()) ? EXIT_SUCCESS : EXIT_FAILURE;
	log_error("this one takes only -a and -d");
	return EXIT_FAILURE;
}
