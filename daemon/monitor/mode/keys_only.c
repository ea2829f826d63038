/* `wgd -c FILE --keys-only`: Rosenpass alone, with no interface and no need for root. */
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/retry.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the usual place the socket would need root, and would hide a kernel device from `wg`. */
static int open_control(struct host *host, const char *path, struct error *error)
{
	const char *directories = getenv("RUNTIME_DIRECTORY");
	char usual[PATH_MAX];

	if (!path && directories && *directories) {
		snprintf(usual, sizeof(usual), "%.*s/%s.sock", (int)strcspn(directories, ":"),
			 directories, host->name);
		path = usual;
	}
	return path ? control_socket_open_at(&host->control, path, error) : 0;
}

static bool acquire(struct host *host, const char *socket_path, struct error *error)
{
	int failure, tries = 0;

	do {
		sockets_fini(&host->sockets);
		failure = sockets_bind(&host->sockets, PORT_ROSENPASS,
				       host->file.config.rosenpass_port, host->offloads, error);
		if (!failure)
			failure = open_control(host, socket_path, error);
	} while (busy_try_again(failure, &tries));
	return !failure;
}

static int follow(struct host *host, struct loaded *file, struct error *error)
{
	/* A reload must change nothing until it is committed. */
	if (!key_outs_check(&file->outs, error) ||
	    (file == &host->file && !key_outs_prepare(&file->outs, &(struct key_outs){0}, error)))
		return -ENODEV;
	return follow_file(host, file, file->config.fwmark, true, error);
}

static int reload(struct host *host, struct error *error)
{
	struct loaded other;
	int failure = follow_read_again(host, &other, error);

	if (!failure)
		failure = follow(host, &other, error);
	loaded_fini(&other);
	return failure;
}

enum exit_status keys_only_run(struct host *host, const char *socket_path)
{
	struct error error;

	if (!acquire(host, socket_path, &error) || !host_start_loop(host, &error) ||
	    !supervisor_start(host, &error) || follow(host, &host->file, &error) < 0) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	log_info("exchanging keys, on UDP port %u", host->sockets.ports[PORT_ROSENPASS].number);
	host_serve(host, reload);
	return EXIT_OK;
}
