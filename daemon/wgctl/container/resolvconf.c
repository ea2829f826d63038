#include "daemon/wgctl/container/resolvconf.h"

#include "base/file.h"
#include "base/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_PATH "/etc/resolv.conf"
/* What the file held stays in it, behind this mark, and so lasts exactly as long as the change. */
#define MARK "# Before wgd: "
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

/* Appends the container's own lines, each after @lead. Returns whether they were set aside. */
static bool read_own(struct buffer *out, const char *lead)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	const bool is_read = file_read(&text, NULL, SYSTEM_PATH, TEXT_MAX, &(struct error){0}) == 0;
	const bool is_aside = is_read && strstr(buffer_text(&text), MARK);
	const size_t skip = is_aside ? strlen(MARK) : 0;

	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (strncmp(line, MARK, skip) == 0 && line[skip])
			buffer_printf(out, "%s%s\n", lead, line + skip);
	return is_aside;
}

static bool add(void)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	if (file_read_rest(&text, STDIN_FILENO, TEXT_MAX) < 0)
		return false;
	buffer_append_text(&text, MARK "\n");
	read_own(&text, MARK);
	return overwrite(&text);
}

bool resolvconf_restore(void)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	return !read_own(&text, "") || overwrite(&text);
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
