#include "daemon/monitor/options.h"

#include "base/file.h"
#include "base/log.h"
#include "crypto/vector/batch.h"
#include "tun/kernel/quirks.h"
#include "tun/packet/offload.h"

#include <getopt.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

const char options_help[] =
	"Usage: wgd -c FILE [--interface NAME] [--check | --down | --block]\n"
	"       wgd -c FILE --keys-only [--check] [--socket PATH]\n"
	"       wgd [-f] INTERFACE\n"
	"\n"
	"A WireGuard tunnel with Rosenpass built in.\n"
	"\n"
	"  -c, --config FILE   run the tunnel of FILE in the foreground; NAME.conf makes\n"
	"                      the interface NAME. SIGHUP reloads it, SIGTERM stops it,\n"
	"                      and SIGUSR2 exits for a restart, with its traffic held\n"
	"      --interface NAME  name the interface, where the file's name will not do\n"
	"      --check         print FILE in canonical form, or what is wrong with it\n"
	"      --down          stop the tunnel, and remove whatever is left of it\n"
	"      --block         put up the block of KillSwitch, and exit\n"
	"      --keys-only     run Rosenpass alone: no interface and no root\n"
	"      --socket PATH   with --keys-only, where to put the control socket\n"
	"  -f, --foreground    with INTERFACE, do not go into the background\n"
	"  -h, --help          print this\n"
	"      --version       print the version\n"
	"\n"
	"With INTERFACE alone, wgd makes an empty interface as wireguard-go does.\n"
	"\n"
	"Examples:\n"
	"  wgd -c /etc/wireguard/wg0.conf\n"
	"  WG_QUICK_USERSPACE_IMPLEMENTATION=wgd wg-quick up wg0\n"
	"\n"
	"See wgd(8), wgd.conf(5) and wgctl(1).\n";

enum {
	OPTION_KEYS_ONLY = 256,
	OPTION_SOCKET,
	OPTION_INTERFACE,
	OPTION_ACTION
};

static const struct option long_options[] = {
	{"config", required_argument, NULL, 'c'},
	{"foreground", no_argument, NULL, 'f'},
	{"help", no_argument, NULL, 'h'},
	{"keys-only", no_argument, NULL, OPTION_KEYS_ONLY},
	{"socket", required_argument, NULL, OPTION_SOCKET},
	{"interface", required_argument, NULL, OPTION_INTERFACE},
	{"block", no_argument, NULL, OPTION_ACTION + ACTION_BLOCK},
	{"check", no_argument, NULL, OPTION_ACTION + ACTION_CHECK},
	{"down", no_argument, NULL, OPTION_ACTION + ACTION_DOWN},
	{"version", no_argument, NULL, OPTION_ACTION + ACTION_VERSION},
	{0},
};

static bool refuse(struct error *error, const char *why)
{
	error_set(error, "%s", why);
	return false;
}

static bool take_option(struct options *options, int option, const char *word, struct error *error)
{
	if (option == 'c') {
		options->config_path = optarg;
	} else if (option == 'f') {
		options->foreground = true;
	} else if (option == 'h') {
		options->action = ACTION_HELP;
	} else if (option == OPTION_KEYS_ONLY) {
		options->keys_only = true;
	} else if (option == OPTION_SOCKET) {
		options->socket_path = optarg;
	} else if (option == OPTION_INTERFACE) {
		options->interface = optarg;
	} else if (option < OPTION_ACTION) {
		error_set(error, "%s: %s", word,
			  option == ':' ? "needs a value" : "unknown option");
		return false;
	} else if (options->action == ACTION_RUN) {
		options->action = (enum action)(option - OPTION_ACTION);
	} else if (options->action != ACTION_HELP) {
		return refuse(error, "--check, --down, --block and --version do not go together");
	}
	return true;
}

/* wg-quick's rule. Such a name is harmless in a hook, a path and a firewall rule. */
static bool is_valid_name(const char *name, size_t max_len)
{
	size_t len = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
				  "0123456789_=+.-");

	return len > 0 && len <= max_len && !name[len] && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

bool options_check_name(const struct options *options, struct error *error)
{
	const size_t max_len = options->keys_only ? NAME_MAX / 4 : IFNAMSIZ - 1;

	error_set(error, "\"%s\" cannot name an interface: use 1 to %zu letters, digits or _=+.-%s",
		  options->name, max_len,
		  options->config_path && !options->interface ? "; rename the file, or give "
								"--interface NAME"
							      : "");
	return is_valid_name(options->name, max_len);
}

/* @base is the file's name, or without a file the interface's. */
static bool take_name(struct options *options, const char *base, struct error *error)
{
	size_t len = strlen(base);

	if (len > strlen(".conf") && strcmp(base + len - strlen(".conf"), ".conf") == 0) {
		if (!options->config_path)
			return refuse(error, "a file goes after -c");
		len -= strlen(".conf");
	}
	snprintf(options->name, sizeof(options->name), "%.*s", (int)len, base);
	if (options->interface)
		snprintf(options->name, sizeof(options->name), "%s", options->interface);
	return options->action == ACTION_CHECK || options_check_name(options, error);
}

static bool take_operands(struct options *options, int count, char **operands, struct error *error)
{
	if (count != (options->config_path ? 0 : 1))
		return refuse(error, "give either -c FILE or one interface");
	if (!options->config_path &&
	    (options->action != ACTION_RUN || options->keys_only || options->interface))
		return refuse(error,
			      "--check, --down, --block, --interface and --keys-only need -c FILE");
	if (options->socket_path && !options->keys_only)
		return refuse(error, "--socket needs --keys-only");
	if (options->keys_only && options->action == ACTION_DOWN)
		return refuse(error, "--keys-only leaves nothing for --down to remove");
	if (options->keys_only && options->action == ACTION_BLOCK)
		return refuse(error, "--keys-only has no traffic for --block to block");
	return take_name(options,
			 options->config_path ? file_name_of(options->config_path) : operands[0],
			 error);
}

/* As wireguard-go, whose level for an unknown word is "error". */
static enum log_level level_of(const char *word, bool has_file)
{
	if (!word || !*word)
		return has_file ? LOG_LEVEL_INFO : LOG_LEVEL_ERROR;
	if (strcmp(word, "verbose") == 0 || strcmp(word, "debug") == 0)
		return LOG_LEVEL_DEBUG;
	if (strcmp(word, "info") == 0)
		return LOG_LEVEL_INFO;
	return strcmp(word, "silent") == 0 ? LOG_LEVEL_SILENT : LOG_LEVEL_ERROR;
}

static bool parse_offloads(unsigned *offloads, const char *list)
{
	static const struct {
		const char *word;
		unsigned offload;
	} words[] = {{"tso", OFFLOAD_TSO},
		     {"uso", OFFLOAD_USO},
		     {"gso", OFFLOAD_GSO},
		     {"gro", OFFLOAD_GRO},
		     {"none", 0}};
	struct utsname system;

	uname(&system);
	*offloads = list && *list ? 0 : OFFLOAD_ALL & ~quirks_broken_offloads(system.release);
	for (size_t len, i; list && *list; list += len + (list[len] == ',')) {
		len = strcspn(list, ",");
		for (i = 0; i < ARRAY_LEN(words); i++)
			if (strlen(words[i].word) == len && strncmp(list, words[i].word, len) == 0)
				break;
		if (i == ARRAY_LEN(words))
			return false;
		*offloads |= words[i].offload;
	}
	return true;
}

static bool take_environment(struct options *options, struct error *error)
{
	const char *foreground = getenv("WG_PROCESS_FOREGROUND"), *cipher = getenv("WGD_CIPHER");
	enum aead_path path;

	options->foreground |= foreground && strcmp(foreground, "1") == 0;
	if (!parse_offloads(&options->offloads, getenv("WGD_OFFLOADS")))
		return refuse(error, "WGD_OFFLOADS must be none, or a list out of tso,uso,gso,gro");
	if (cipher && *cipher && !(aead_path_parse(&path, cipher) && aead_use_path(path)))
		return refuse(error,
			      "WGD_CIPHER must be libsodium, or avx2, avx512 or neon where the "
			      "processor has them");
	log_set_level(level_of(getenv("LOG_LEVEL"), options->config_path));
	return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
	*options = (struct options){0};
	for (int option; (option = getopt_long(argc, argv, ":c:fh", long_options, NULL)) != -1;)
		if (!take_option(options, option, argv[optind - 1], error))
			return false;
	if (options->action == ACTION_HELP || options->action == ACTION_VERSION)
		return true;
	return take_operands(options, argc - optind, argv + optind, error) &&
	       take_environment(options, error);
}
