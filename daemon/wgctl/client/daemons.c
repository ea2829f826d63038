#include "daemon/wgctl/client/daemons.h"

#include "base/file.h"
#include "base/log.h"
#include "config/request/socket.h"
#include "daemon/wgctl/cli/fields.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOCKET_SUFFIX ".sock"

static int take_line(json_t **interface, const struct reply_line *line)
{
	bool is_peer = strcmp(line->key, "peer") == 0;
	json_auto_t *object = NULL;

	if (!is_peer && strcmp(line->key, "interface") != 0)
		return 0;
	object = json_loads(line->value, 0, NULL);
	if (!json_is_object(object) || is_peer != (*interface != NULL))
		return -EPROTO;
	if (is_peer)
		return json_array_append(interface_peers(*interface), object);
	*interface = json_incref(object);
	return json_object_set_new(object, "peers", json_array());
}

int daemon_read_status(json_t **out, struct client *client, const char *path)
{
	int error = client_ask(client, path, "status=1\n\n", CLIENT_PATIENCE_S), result = 0;
	json_auto_t *interface = NULL;
	struct reply_line line;

	while (!error && (error = client_read(client, &line, &result)) > 0)
		error = take_line(&interface, &line);
	if (error)
		return error;
	if (!interface && result != -ENOMEM)
		return -EPROTONOSUPPORT;
	if (result)
		return result;
	*out = json_incref(interface);
	return 0;
}

bool daemon_refresh(struct daemon *daemon)
{
	CLEANUP(client_fini) struct client client = {0};
	json_t *status = NULL;
	int error = daemon_read_status(&status, &client, daemon->path);

	if (error) {
		client_complain(&client, error);
		return false;
	}
	json_decref(daemon->status);
	daemon->status = status;
	daemon->status_time = time(NULL);
	return true;
}

static char *name_of(const json_t *status, const char *path)
{
	const char *file = file_name_of(path), *suffix = strrchr(file, '.');

	if (status)
		return strdup(field_text(status, "name"));
	return strndup(file, suffix ? (size_t)(suffix - file) : strlen(file));
}

static void daemon_fini(struct daemon *daemon)
{
	json_decref(daemon->status);
	free(daemon->name);
	free(daemon->path);
}

/* The socket for the status stands in for a control socket that is closed to us. */
static const char *reachable(struct sockaddr_un *storage, const char *path)
{
	if (eaccess(path, W_OK) == 0 || errno != EACCES ||
	    fnmatch(CONTROL_DIRECTORY "/*", path, FNM_PATHNAME) != 0)
		return path;
	snprintf(storage->sun_path, sizeof(storage->sun_path), STATUS_DIRECTORY "/%s",
		 file_name_of(path));
	return access(storage->sun_path, F_OK) == 0 ? storage->sun_path : path;
}

/* Returns the daemon's error. */
static int add(struct daemons *daemons, const char *wanted)
{
	struct sockaddr_un storage;
	const char *path = reachable(&storage, wanted);
	CLEANUP(client_fini) struct client client = {0};
	json_t *status = NULL;
	const int error = daemon_read_status(&status, &client, path);

	if (error)
		client_complain(&client, error);
	daemons->items = reallocarray(daemons->items, daemons->count + 1, sizeof(*daemons->items));
	daemons->items[daemons->count++] =
		(struct daemon){strdup(path), status, name_of(status, path), time(NULL), error};
	daemons->answered_count += !error;
	return error;
}

static int is_socket_name(const struct dirent *entry)
{
	return fnmatch("?*" SOCKET_SUFFIX, entry->d_name, 0) == 0;
}

int daemons_list_sockets(struct buffer *out)
{
	struct dirent **entries;
	const int count = scandir(CONTROL_DIRECTORY, &entries, is_socket_name, versionsort);

	if (count < 0)
		return errno == ENOENT ? 0 : -errno;
	for (int i = 0; i < count; i++) {
		buffer_printf(out, CONTROL_DIRECTORY "/%s", entries[i]->d_name);
		buffer_append(out, "", 1);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static enum exit_status ask_all(struct daemons *out)
{
	CLEANUP(buffer_fini) struct buffer paths = {0};
	int failure = daemons_list_sockets(&paths);

	if (failure)
		client_complain(&(struct client){.path = CONTROL_DIRECTORY}, failure);
	for (size_t at = 0; at < paths.len; at += strlen(paths.data + at) + 1) {
		const int error = add(out, paths.data + at);

		if (error == -EPROTONOSUPPORT)
			daemon_fini(&out->items[--out->count]);
		else if (error)
			failure = error;
	}
	return failure ? EXIT_FAILED : EXIT_OK;
}

enum exit_status daemons_ask(struct daemons *out, const struct call *call)
{
	const char *name = call_operand(call, 0), *socket = call_value(call, "socket");

	*out = (struct daemons){0};
	if (!name && !socket)
		return ask_all(out);
	if (name && (!*name || strchr(name, '/') || (!socket && strlen(name) >= IFNAMSIZ)))
		return call_refuse(call, "\"%s\" is not an interface name", show_text(name).text);
	if (add(out, socket ? socket : control_address(name).sun_path) != 0)
		return EXIT_FAILED;
	if (socket && name && strcmp(name, out->items[0].name) != 0)
		return call_refuse(call, "that socket serves %s, not %s",
				   show_text(out->items[0].name).text, show_text(name).text);
	return EXIT_OK;
}

enum exit_status daemons_ask_some(struct daemons *out, const struct call *call)
{
	enum exit_status status = daemons_ask(out, call);

	if (status != EXIT_OK || out->count)
		return status;
	log_error("no wgd is running");
	return EXIT_FAILED;
}

enum exit_status daemons_ask_one(struct daemons *out, const struct call *call)
{
	*out = (struct daemons){0};
	if (!call->operand_count && !call_has(call, "socket"))
		return call_refuse(call, "name an interface, or give --socket");
	return daemons_ask(out, call);
}

static bool has_socket(const struct daemons *daemons, const char *path)
{
	for (size_t i = 0; i < daemons->count; i++)
		if (strcmp(file_name_of(daemons->items[i].path), file_name_of(path)) == 0)
			return true;
	return false;
}

enum exit_status daemons_add_missing(struct daemons *daemons, const struct call *call)
{
	static const struct {
		const char *pattern, *lead;
	} traces[] = {{STATE_DIRECTORY "/?*.state", ""},
		      {STATUS_DIRECTORY "/?*" SOCKET_SUFFIX, ""},
		      {"/etc/systemd/system/*.wants/wgd@?*.service", "wgd@"}};
	enum exit_status status = EXIT_OK;

	for (size_t kind = 0;
	     !call->operand_count && !call_has(call, "socket") && kind < ARRAY_LEN(traces);
	     kind++) {
		glob_t found = {0};

		glob(traces[kind].pattern, 0, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc; i++) {
			char *name =
				strrchr(found.gl_pathv[i], '/') + 1 + strlen(traces[kind].lead);

			*strrchr(name, '.') = '\0';
			if (strlen(name) < IFNAMSIZ &&
			    !has_socket(daemons, control_address(name).sun_path) &&
			    add(daemons, control_address(name).sun_path))
				status = EXIT_FAILED;
		}
		globfree(&found);
	}
	return status;
}

void daemons_fini(struct daemons *daemons)
{
	for (size_t i = 0; i < daemons->count; i++)
		daemon_fini(&daemons->items[i]);
	free(daemons->items);
	*daemons = (struct daemons){0};
}

void daemons_print_json(const struct daemons *daemons, bool one_line)
{
	json_auto_t *list = json_array();

	for (size_t i = 0; i < daemons->count; i++) {
		json_t *status = daemons->items[i].status;

		if (status)
			json_array_append(list, status);
	}
	print_json(list, one_line);
}

bool interface_is_running(const char *name)
{
	struct ifaddrs *links;
	bool running = false;

	if (getifaddrs(&links) < 0)
		return false;
	for (const struct ifaddrs *link = links; link; link = link->ifa_next)
		running |= strcmp(link->ifa_name, name) == 0 && link->ifa_flags & IFF_RUNNING;
	freeifaddrs(links);
	return running;
}
