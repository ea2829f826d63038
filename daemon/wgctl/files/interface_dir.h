/* The files of one interface, for the commands that work on them:
 *
 *	NAME.conf		the configuration, with the WireGuard key
 *	NAME.pqsk, NAME.pqpk	the Rosenpass key pair
 *	NAME.card		what peers are sent
 *	NAME.peers/ID.pqpk	their Rosenpass keys, named by content: no stranger picks a path
 *
 * Changing the configuration is the one step that counts. Files that it needs are made before it,
 * and are taken away again if it does not happen.
 *
 * Calls that return an int give 0, or -errno with @error set. -EINVAL is the user's mistake. */
#pragma once

#include "config/edit/edit.h"
#include "daemon/wgctl/cli/command.h"
#include "daemon/wgctl/cli/screen.h"

#include <limits.h>

#define SITE_DIRECTORY "/etc/wireguard"
#define DIR_OPTION                                                                      \
	{                                                                               \
		"dir", "DIR", "where the files are (default " SITE_DIRECTORY ")", false \
	}

struct site {
	const struct call *call;
	const char *name, *directory;
	struct config_edit edit;
	struct buffer made; /* Paths to take away, each with its NUL. */
	bool spares_daemon; /* Set first, by a command that is never to reload. */
	bool wants_reload;
	struct error error;
};

/* Returned by value. */
struct site_path {
	char text[PATH_MAX];
};

/* Runs @work on the interface that is @call's first operand. Then reports a failure, or reloads a
 * daemon that runs from a file which site_commit() has changed. */
enum exit_status site_run(const struct call *call, int (*work)(struct site *site));

/* Set @site->error. The first returns -EINVAL. The second takes the result of a value's parser,
 * which was given @site->error, and names the option if that failed. */
PRINTF_LIKE(2, 3) int site_refuse(struct site *site, const char *format, ...);
int site_option(struct site *site, const char *option, int result);

/* NAME@suffix as the configuration names it, and as we open it. */
struct site_path site_relative(const struct site *site, const char *suffix);
struct site_path site_path(const struct site *site, const char *suffix);

/* site_open() without unsaved_check(), which is then the caller's to make. */
MUST_USE int site_read(struct site *site);
/* Begins an edit of the configuration that exists, or of a new one that starts as @text. */
MUST_USE int site_open(struct site *site);
MUST_USE int site_begin(struct site *site, const char *text, enum config_mode mode);
/* Writes the edit; with @resolve, only if its key files are in order. */
MUST_USE int site_commit(struct site *site, bool resolve);

/* Makes a file anywhere, which must not exist. */
MUST_USE int site_create(struct site *site, const char *path, const void *bytes, size_t len,
			 mode_t mode);
/* Makes NAME.pqsk and NAME.pqpk, which must not exist. */
MUST_USE int site_store_pair(struct site *site, const void *secret, size_t secret_len,
			     const struct mceliece_public *public);
/* Names those two in the edit. */
void site_use_pair(struct site *site);
/* Stores a peer's key, and names it in the edit. */
MUST_USE int site_store_key(struct site *site, size_t peer, const struct mceliece_public *key);
/* Writes the file of a peer's key again, if it holds no key and the configuration has the name
 * that site_store_key() gives to @key. Comes before any other file is made. */
MUST_USE int site_restore_key(struct site *site, size_t peer, const struct mceliece_public *key);
/* Deletes a key file that is no longer named, if site_store_key() made it. */
void site_delete_key(const struct site *site, const struct config_peer *peer);

/* Our WireGuard public key. It fails if the file has no PrivateKey. */
MUST_USE int site_public_key(struct site *site, struct dh_public *out, const struct config *config);

/* Adds the prefixes of every use of an @option to @out. */
MUST_USE int site_prefixes(struct site *site, struct config_prefixes *out, const char *option);

/* How many peers of the file are called @name. @last, unless NULL, gets the index of the last. */
size_t site_count_named(const struct site *site, const char *name, size_t *last);
/* The index of the file's peer with @key, or CONFIG_NEW_PEER. */
size_t site_find_key(const struct site *site, const struct dh_public *key);
/* Whether @name will do for @peer, which may be CONFIG_NEW_PEER, and no other has it. */
MUST_USE int site_check_name(struct site *site, const char *name, size_t peer);
/* A peer's name, or else its key. */
struct shown site_peer_label(const struct config_peer *peer);
