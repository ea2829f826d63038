/* The files of one interface, for the commands that work on them:
 *
 *	NAME.conf		the configuration, with the WireGuard key
 *	NAME.pqsk, NAME.pqpk	the Rosenpass key pair
 *	NAME.card		what peers are sent
 *	NAME.peers/ID.pqpk	their Rosenpass keys, named by content: no stranger picks a path
 *
 * Changing the configuration is the one step that counts. Files that it needs are made before it,
 * and are taken away again if it does not happen, or if the daemon refuses it. While a new key pair
 * waits for that step there is also .NAME.unfinished, so that the next command can tell what a
 * killed one has left from keys that somebody needs.
 *
 * Calls that return an int give 0, or -errno with @error set. -EINVAL is the user's mistake. */
#pragma once

#include "config/edit/edit.h"
#include "daemon/wgctl/cli/command.h"
#include "daemon/wgctl/cli/screen.h"

#include <jansson.h>
#include <limits.h>

#define CONFIG_DIRECTORY "/etc/wireguard"
#define DIR_OPTION                                                                        \
	{                                                                                 \
		"dir", "DIR", "where the files are (default " CONFIG_DIRECTORY ")", false \
	}

#define IF_NEEDED_OPTION(help)                 \
	{                                      \
		"if-needed", NULL, help, false \
	}

#define ALWAYS_IF_NEEDED IF_NEEDED_OPTION("has no effect, since a second run changes nothing")

#define TCP_PORT_OPTION                                                                     \
	{                                                                                   \
		"tcp-port", "PORT", "a TCP port too, for peers whose UDP is blocked", false \
	}
#define GATEWAY_OPTION                                                                            \
	{                                                                                         \
		"gateway", "WORD", "off; route, to forward for peers; or nat, to masquerade too", \
			false                                                                     \
	}

/* As an option's value, it takes a setting out of the file. */
#define NONE "none"

struct interface_dir {
	const struct call *call;
	const char *name, *directory;
	struct config_edit edit;
	struct buffer made;	/* Paths to take away, each with its NUL. */
	int lock;		/* For a new file, or -1. An edit has its own. */
	bool spares_daemon;	/* Set first, by a command that is never to reload. */
	bool takes_access_away; /* The same for one whose edit stays even if the daemon refuses it.
				 */
	bool daemon_has_read;	/* It has answered a reload, if only to refuse it. */
	bool is_committed, is_reloaded, has_marker;
	bool has_changed; /* Any file. A commit sets it. */
	bool has_reported;
	json_t *summary; /* The command's own fields, for --json. */
	struct error error;
};

/* Returned by value. */
struct dir_path {
	char text[PATH_MAX];
};

/* Runs @work on the interface that is @call's first operand. Then reports how it went. */
enum exit_status dir_run(const struct call *call, int (*work)(struct interface_dir *dir));

/* Prints for people, unless there is --json. */
PRINTF_LIKE(2, 3) void dir_say(const struct interface_dir *dir, const char *format, ...);
/* Adds the fields of @object to the summary, and takes it over. */
void dir_summarise(struct interface_dir *dir, json_t *object);
/* For a command whose output is a secret that is kept nowhere: prints @text, or the summary, and
 * nothing after it. If that fails, it undoes an edit that takes no access away. */
MUST_USE int dir_hand_over(struct interface_dir *dir, const char *text, const char *what);

/* Set @dir->error. The first returns -EINVAL. The second takes the result of a value's parser,
 * which was given @dir->error, and names the option if that failed. */
PRINTF_LIKE(2, 3) int dir_refuse(struct interface_dir *dir, const char *format, ...);
int dir_option(struct interface_dir *dir, const char *option, int result);

/* NAME@suffix as the configuration names it, and as we open it. */
struct dir_path dir_relative(const struct interface_dir *dir, const char *suffix);
struct dir_path dir_path(const struct interface_dir *dir, const char *suffix);

/* Begins an edit of the configuration that exists, or of a new one that starts as @text. */
MUST_USE int dir_open(struct interface_dir *dir);
MUST_USE int dir_begin(struct interface_dir *dir, const char *text, enum config_mode mode);
/* Writes the edit; with @resolve, only if its key files are in order. Then reloads a daemon that
 * runs from the file. The lock is held throughout, so that undoing the edit undoes no other. */
MUST_USE int dir_commit(struct interface_dir *dir, bool resolve);
/* For a new file that is committed: lets other commands in, although this one goes on. */
void dir_unlock(struct interface_dir *dir);
/* Takes back a commit, and adds to @dir->error if that fails. */
void dir_undo(struct interface_dir *dir);

/* Makes a file anywhere, which must not exist. */
MUST_USE int dir_create(struct interface_dir *dir, const char *path, const void *bytes, size_t len,
			mode_t mode);
/* Makes NAME.pqsk and NAME.pqpk, which must not exist. */
MUST_USE int dir_store_pair(struct interface_dir *dir, const void *secret, size_t secret_len,
			    const struct mceliece_public *public);
/* Names those two in the edit. */
void dir_use_pair(struct interface_dir *dir);
/* Stores a peer's key, and names it in the edit. */
MUST_USE int dir_store_key(struct interface_dir *dir, size_t peer,
			   const struct mceliece_public *key);
/* Writes the file of a peer's key again, if it holds no key and the configuration has the name
 * that dir_store_key() gives to @key. Comes before any other file is made. */
MUST_USE int dir_restore_key(struct interface_dir *dir, size_t peer,
			     const struct mceliece_public *key);
/* Deletes a key file that is no longer named, if dir_store_key() made it. */
void dir_delete_key(const struct interface_dir *dir, const struct config_peer *peer);

/* Our WireGuard public key. It fails if the file has no PrivateKey. */
MUST_USE int dir_public_key(struct interface_dir *dir, struct dh_public *out,
			    const struct config *config);

/* Adds the prefixes of every use of an @option to @out. */
MUST_USE int dir_prefixes(struct interface_dir *dir, struct config_prefixes *out,
			  const char *option);

/* Options that go into the file as they are. Its own reader judges them before it is written. */
struct plain_option {
	const char *option, *key;
};

MUST_USE int dir_set_plain(struct interface_dir *dir, size_t peer,
			   const struct plain_option *options, size_t count);
bool is_none(const char *value); /* Accepts NULL. */

/* Whether the call has an option besides those that all edits take. */
bool call_has_changes(const struct call *call);

/* Appends the file that a user has named, or standard input for "-". */
MUST_USE int dir_read_input(struct interface_dir *dir, struct buffer *out, const char *path,
			    size_t max_len);

/* Sets a peer's AllowedIPs, so that what it loses goes to no other. */
void dir_set_allowed_ips(struct interface_dir *dir, size_t peer,
			 const struct config_prefixes *list);

/* How many peers of the file are called @name. @last, unless NULL, gets the index of the last. */
size_t dir_count_named(const struct interface_dir *dir, const char *name, size_t *last);
/* The index of the file's peer with @key, or CONFIG_NEW_PEER. */
size_t dir_find_key(const struct interface_dir *dir, const struct dh_public *key);
/* The index of the one peer that has this name or public key. */
MUST_USE int dir_find_peer(struct interface_dir *dir, size_t *out, const char *name_or_key);
/* Whether @name will do for @peer, which may be CONFIG_NEW_PEER, and no other has it. */
MUST_USE int dir_check_name(struct interface_dir *dir, const char *name, size_t peer);
/* A peer's name, or else its key. */
struct shown dir_peer_label(const struct config_peer *peer);
