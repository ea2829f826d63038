#include "daemon/engine/control/report.h"

#include "crypto/encoding.h"

#include <inttypes.h>

static void report_key(struct buffer *out, const char *name, const uint8_t key[KEY_LEN])
{
	WIPED(key_text) hex = key_to_hex(key);

	buffer_printf(out, "%s=%s\n", name, hex.text);
}

void report_device(struct buffer *out, const struct engine *engine)
{
	const struct dh_secret *secret = node_private_key(engine->node);
	const struct traffic *traffic = &engine->traffic;

	if (secret)
		report_key(out, "private_key", secret->bytes);
	if (traffic->ports[PORT_MAIN].number)
		buffer_printf(out, "listen_port=%u\n", traffic->ports[PORT_MAIN].number);
	if (traffic->mark)
		buffer_printf(out, "fwmark=%" PRIu32 "\n", traffic->mark);
}

void report_peer(struct buffer *out, const struct peer_status *peer, const struct instant *now)
{
	const struct wg_peer_report *wg = &peer->wireguard;

	(void)now;
	/* Given back by `wg setconf`, it would be a peer like any other. */
	if (peer->access->invited_until)
		return;
	report_key(out, "public_key", peer->public_key->bytes);
	report_key(out, "preshared_key", peer->preshared_key->bytes);
	buffer_append_text(out, "protocol_version=1\n");
	if (endpoint_is_set(&peer->udp_endpoint))
		buffer_printf(out, "endpoint=%s\n", endpoint_format(&peer->udp_endpoint).text);
	buffer_printf(out,
		      "last_handshake_time_sec=%jd\nlast_handshake_time_nsec=%ld\n"
		      "tx_bytes=%" PRIu64 "\nrx_bytes=%" PRIu64
		      "\npersistent_keepalive_interval=%u\n",
		      (intmax_t)wg->last_handshake.tv_sec, wg->last_handshake.tv_nsec, wg->tx_bytes,
		      wg->rx_bytes, wg->keepalive_s);
	if (peer->needs_hybrid)
		buffer_append_text(out, "hybrid=true\n");
	for (const struct ip_prefix *p = NULL; (p = wg_peer_next_prefix(peer->prefixes, p));)
		buffer_printf(out, "allowed_ip=%s\n", ip_prefix_format(p).text);
}
