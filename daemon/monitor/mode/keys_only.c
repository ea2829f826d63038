/* `wgd -c FILE --keys-only`: Rosenpass alone, with no interface and no need for root. */
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/serve.h"
#include "daemon/monitor/mode/to_engine.h"
#include "daemon/monitor/process/retry.h"

#include <stdlib.h>
#include <string.h>

/* In the usual place the socket would need root, and would hide a kernel device from `wg`. */
static int open_control(struct monitor *m, const char *path, struct error *error)
{
	const char *directories = getenv("RUNTIME_DIRECTORY");
	char usual[PATH_MAX];

	if (!path && directories && *directories) {
		snprintf(usual, sizeof(usual), "%.*s/%s.sock", (int)strcspn(directories, ":"),
			 directories, m->name);
		path = usual;
	}
	return path ? control_socket_open_at(&m->control, path, error) : 0;
}

static bool acquire(struct monitor *m, const char *socket_path, struct error *error)
{
	int failure, tries = 0;

	do {
		sockets_fini(&m->sockets);
		failure = sockets_bind(&m->sockets, PORT_ROSENPASS, m->file.config.rosenpass_port,
				       error);
		if (!failure)
			failure = open_control(m, socket_path, error);
	} while (retry_if_busy(failure, &tries));
	return !failure;
}

/* A reload must change nothing until it is committed. */
static int follow(struct monitor *m, struct config_file *file, enum reload_scope scope,
		  struct error *error)
{
	if (!key_outs_check(&file->outs, &m->sidecar, error))
		return -ENODEV;
	if (file == &m->file && (!apply_begin(m, error) || !sidecar_flush(&m->sidecar, error)))
		return -ENODEV;

	const int failure = apply_file(m, file, scope, file->config.fwmark, error);

	m->resolver.mark = m->sockets.mark;
	return failure;
}

enum exit_status keys_only_run(struct monitor *m, const char *socket_path)
{
	struct error error;

	m->resolver.mark = m->file.config.fwmark;
	if (!acquire(m, socket_path, &error) || !serve_prepare(m, &error) ||
	    !engine_start(m, &error) || follow(m, &m->file, RELOAD_WHOLE_FILE, &error) < 0)
		return monitor_fail(&error);
	log_info("exchanging keys, on UDP port %u", m->sockets.ports[PORT_ROSENPASS].number);
	serve(m, follow);
	return EXIT_OK;
}
