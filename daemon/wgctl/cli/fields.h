/* Reading the daemon's JSON, and writing ours. A field that is missing, null or of another type
 * reads as "none", and so does any field of NULL. */
#pragma once

#include "base/net/addr.h"
#include "config/value/values.h"
#include "daemon/wgctl/cli/screen.h"

#include <jansson.h>

/* "" for none. */
const char *field_text(const json_t *object, const char *key);
/* -1 for none. */
int64_t field_number(const json_t *object, const char *key);
/* 0 for none. */
uint64_t field_count(const json_t *object, const char *key);
bool field_is_true(const json_t *object, const char *key);
bool field_equals(const json_t *object, const char *key, const char *text);

json_t *interface_peers(const json_t *interface);
/* Finds a peer by its name or its public key. Says so if there is none, or several. */
json_t *interface_find_peer(const json_t *interface, const char *name_or_key);
/* An object that maps each peer's public key to the peer. */
json_t *interface_index_peers(const json_t *interface);

const json_t *peer_rosenpass(const json_t *peer);
/* Its session lives, but it has been silent for a while, and ignores our handshakes. */
bool peer_has_fallen_silent(const json_t *peer);
bool peer_is_on_tcp(const json_t *peer);
/* Its path_mtu, if that is less than the interface's MTU. Otherwise 0. */
uint64_t peer_narrow_mtu(const json_t *interface, const json_t *peer);
bool peer_has_rosenpass(const json_t *peer);
/* Returns false past the last. */
MUST_USE bool peer_allowed_ip(struct ip_prefix *out, const json_t *peer, size_t index);
/* Its name, or else its key. */
struct shown peer_label(const json_t *peer);
bool peer_has_layer(const json_t *peer, const char *name);
/* Whether it is up with the protection that it requires. */
bool peer_is_up(const json_t *peer);
/* Whether the file wants it to pass nothing: it is disabled, has expired or is only invited. */
bool peer_is_kept_out(const json_t *peer);
/* Good if it has all that it is configured for, bad if it is being called in vain. */
enum style peer_style(const json_t *peer);

json_t *prefixes_json(const struct config_prefixes *list);
/* Writes @value and a newline, in ASCII so that no terminal acts on it. */
void print_json(const json_t *value, bool one_line);

/* Whether the daemon is of an older version than we are. */
bool interface_is_outdated(const json_t *interface);
