#include "config/file/flaws.h"

#include "base/log.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool config_peer_flaw(const struct config *config, const struct config_peer *peer,
		      struct error *why)
{
	const struct config_loss *loss = &peer->loss;

	if (peer->rosenpass_key.fault)
		error_set(why, "%s; this peer is blocked", peer->rosenpass_key.fault);
	else if (peer->is_own)
		error_set(why,
			  "%s:%u: PublicKey is our own public key, so this peer is ignored; it "
			  "needs the other end's",
			  config->path, peer->key_line);
	else if (loss->line && loss->to_other_peer)
		error_set(why, "%s:%u: this peer loses %s, since line %u gives it to another peer",
			  config->path, loss->line, ip_prefix_format(&loss->prefix).text,
			  loss->later_line);
	else if (loss->line)
		error_set(why,
			  "%s:%u: this peer loses %s, since a second section of its key, at line "
			  "%u, replaces its AllowedIPs",
			  config->path, loss->line, ip_prefix_format(&loss->prefix).text,
			  loss->later_line);
	return peer->rosenpass_key.fault || peer->is_own || loss->line;
}

bool config_blocks_peer(const struct config *config, struct error *why)
{
	for (size_t i = 0; i < config->peer_count; i++)
		if (config->peers[i].rosenpass_key.fault)
			return config_peer_flaw(config, &config->peers[i], why);
	return false;
}

bool config_seems_stripped(const struct config *config, struct error *why)
{
	const char *suffix = strrchr(config->path, '.');
	char secret[PATH_MAX];

	if (config->rosenpass_secret_file.text || !suffix || strcmp(suffix, ".conf") != 0)
		return false;
	snprintf(secret, sizeof(secret), "%.*s.pqsk", (int)(suffix - config->path), config->path);
	error_set(why,
		  "%s: has no Rosenpass keys, though %s exists, so no peer is post-quantum; "
		  "`wg-quick save` strips them from a file",
		  config->path, secret);
	return access(secret, F_OK) == 0;
}

static void warn_of_exposure(const char *path)
{
	log_warning("%s holds a secret key, and others can read it; run chmod 600 on it", path);
}

void config_warn(const struct config *config)
{
	struct error why;

	if (config->exposed)
		warn_of_exposure(config->path);
	if (config->secret_exposed)
		warn_of_exposure(config->rosenpass_secret_file.path);
	if (config->unused_key)
		log_warning("%s:%u: %s has no effect with --keys-only", config->path,
			    config->unused_line, config->unused_key);
	if (config_seems_stripped(config, &why))
		log_warning("%s", why.text);
	for (size_t i = 0; i < config->peer_count; i++)
		if (config_peer_flaw(config, &config->peers[i], &why))
			log_at(config->peers[i].rosenpass_key.fault ? LOG_LEVEL_ERROR
								    : LOG_LEVEL_WARNING,
			       "%s", why.text);
}
