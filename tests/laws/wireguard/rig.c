#include "tests/laws/wireguard/rig.h"

#include <stdlib.h>

enum wg_kind rig_kind;

/* Not malloc(), so that the meter neither counts nor fails it. */
static void *allocate(size_t len)
{
	void *memory = aligned_alloc(1, len);

	assert(memory);
	return memory;
}

uint8_t *rig_copy(const void *data, size_t len)
{
	return memcpy(allocate(len), data, len);
}

static void record(struct rig *rig, struct records *records, const struct packet *packet,
		   struct path path)
{
	assert(records->count < RIG_RECORDS_MAX);
	records->at[records->count++] = (struct record){
		rig_copy(packet->data, packet->len), packet->len, packet->tos, path, rig->now.ns};
}

static bool passes_over_twin(struct rig *rig, struct burst *burst)
{
	const struct packet *packet = burst->packets;

	if (rig_kind != WG_HYBRID || rig->shows_twins || packet->data[0] != 1)
		return false;
	if (packet->len != 148) {
		memcpy(rig->offered_key, rig->last_draw[32], 32);
		memcpy(rig->offered_index, rig->last_draw[4], 4);
		return false;
	}
	memcpy(rig->last_draw[32], rig->offered_key, 32);
	memcpy(rig->last_draw[4], rig->offered_index, 4);
	burst->sent_len = 0;
	return true;
}

static void on_send(struct wire *wire, struct burst *bursts, size_t count)
{
	struct rig *rig = CONTAINER_OF(wire, struct rig, wire);

	if (passes_over_twin(rig, bursts))
		return;
	rig->sent.calls++;
	rig->bursts += count;
	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		burst->sent_len = 0;
		for (size_t i = 0; i < burst->count; i++) {
			record(rig, &rig->sent, &burst->packets[i], *burst->path);
			burst->sent_len += rig->socket_full ? 0 : burst->packets[i].len;
		}
	}
}

static void on_deliver(struct wire *wire, struct packet *packets, size_t count)
{
	struct rig *rig = CONTAINER_OF(wire, struct rig, wire);

	rig->delivered.calls++;
	for (size_t i = 0; i < count; i++)
		record(rig, &rig->delivered, &packets[i], (struct path){0});
}

static void on_draw(struct rng *rng, void *out, size_t len)
{
	struct rig *rig = CONTAINER_OF(rng, struct rig, rng);
	size_t line = 0;

	while (line < rig->script_len && rig->script[line].len != len)
		line++;
	if (line < rig->script_len) {
		memcpy(out, rig->script[line].bytes, len);
		memmove(&rig->script[line], &rig->script[line + 1],
			(--rig->script_len - line) * sizeof(rig->script[0]));
	} else if (len == sizeof(rig->jitter_ns)) {
		memcpy(out, &rig->jitter_ns, len);
	} else {
		rng_fill(rig->source, out, len);
	}
	assert(len <= sizeof(rig->last_draw[0]));
	if (len == 32)
		memcpy(rig->earlier_key, rig->last_draw[32], 32);
	memcpy(rig->last_draw[len], out, len);
}

void rig_script(struct rig *rig, const void *bytes, size_t len)
{
	assert(rig->script_len < RIG_SCRIPT_MAX);
	rig->script[rig->script_len].bytes = bytes;
	rig->script[rig->script_len++].len = len;
}

static size_t psks(void *owner, struct wg_psk out[WG_MAX_PSKS], const struct instant *now)
{
	const struct remote *remote = owner;

	(void)now;
	memcpy(out, remote->psks, sizeof(remote->psks));
	return remote->psk_count;
}

static bool may_initiate(void *owner, const struct instant *now)
{
	(void)now;
	return ((const struct remote *)owner)->may_initiate;
}

/* Answers each frame with itself. */
static bool on_frame(void *owner, struct channel_frame *reply, const struct channel_frame *frame,
		     const struct instant *now)
{
	(void)owner, (void)now;
	*reply = *frame;
	return frame->type != FRAME_NONE;
}

static void on_event(void *owner, enum wg_event event, const struct instant *now)
{
	(void)now;
	((struct remote *)owner)->events[event]++;
}

struct ip_addr rig_addr(const char *text)
{
	struct ip_addr addr;
	bool parsed = ip_addr_parse(&addr, text);

	assert(parsed);
	return addr;
}

struct path rig_path(const char *remote, uint16_t port)
{
	return (struct path){.remote = {.addr = rig_addr(remote), .port = port}};
}

static void add_prefix(struct remote *remote, const struct ip_prefix *prefix)
{
	int error = wg_device_reserve_prefixes(remote->rig->device, 1);

	assert(!error);
	wg_peer_add_prefix(remote->peer, prefix);
}

void rig_route(struct remote *remote, const char *text)
{
	struct ip_prefix prefix;
	int error = ip_prefix_parse(&prefix, text);

	assert(!error);
	add_prefix(remote, &prefix);
}

/* Zeros would be no identity, and a fuzzer is quick to give two parties the same key. */
struct model_party rig_draw_party(struct rig *rig)
{
	uint8_t secret[32];

	rng_fill(rig->source, secret, sizeof(secret));
	secret[1] = ++rig->parties;
	return model_party(secret);
}

void remote_replace(struct remote *remote, struct model_party party)
{
	struct dh_public key;

	wg_peer_free(remote->peer);
	remote->party = party;
	memcpy(key.bytes, party.public, KEY_LEN);
	remote->peer = wg_peer_new(&key, remote);
	assert(remote->peer);
	wg_peer_attach(remote->peer, remote->rig->device);
	wg_peer_set_hybrid(remote->peer, rig_kind == WG_HYBRID ? WG_HYBRID_AUTO : WG_HYBRID_NEVER,
			   &remote->rig->now);
	wg_peer_set_endpoint(remote->peer, &remote->path.remote);
	add_prefix(remote, &(struct ip_prefix){remote->v4, 24});
	add_prefix(remote, &(struct ip_prefix){remote->v6, 32});
}

static void remote_init(struct remote *remote, struct rig *rig, uint8_t number)
{
	*remote = (struct remote){
		.rig = rig,
		.path = rig_path(number == 2 ? "2001:db8::1" : "192.0.2.1", 1000 + number),
		.v4 = {AF_INET, {10, 0, number, 1}},
		.v6 = {AF_INET6, {0xfd, 0, 0, number, [15] = 1}},
		.psks = {{&remote->psk, 1, TIME_NEVER}},
		.psk_count = 1,
		.may_initiate = true,
	};
	if (rng_below(rig->source, 2))
		rng_fill(rig->source, &remote->psk, sizeof(remote->psk));
	remote_replace(remote, rig_draw_party(rig));
}

void rig_set_identity(struct rig *rig, const uint8_t secret[32])
{
	struct dh_secret key;

	memcpy(key.bytes, secret, KEY_LEN);
	rig->party = model_party(key.bytes);
	wg_device_set_identity(rig->device, &key, &rig->now);
}

struct rig *rig_new(struct rng *source)
{
	static const struct wg_policy policy = {psks, may_initiate, on_event, on_frame};
	struct rig *rig = memset(allocate(sizeof(*rig)), 0, sizeof(*rig));

	rig->source = source;
	rig->rng.fill = on_draw;
	rig->wire = (struct wire){on_send, on_deliver};
	rig->jitter_ns = rng_below(source, MILLIS(333) + 1);
	if (rng_below(source, 4)) { /* Or else both clocks are at 0. */
		rig->now.ns = rng_below(source, UINT64_C(1) << 62);
		rig->now.wall.tv_sec = (time_t)rng_below(source, UINT64_C(1) << 40);
		rig->now.wall.tv_nsec = (long)rng_below(source, NS_PER_S);
	}
	rig->device = wg_device_new(&rig->wire, &rig->rng, &policy);
	assert(rig->device);
	rig->party = rig_draw_party(rig);
	rig_set_identity(rig, rig->party.secret);
	wg_device_set_up(rig->device, true, &rig->now);
	for (uint8_t i = 0; i < RIG_REMOTES; i++)
		remote_init(&rig->remotes[i], rig, i);
	return rig;
}

static void records_clear(struct records *records)
{
	while (records->count)
		free(records->at[--records->count].data);
	records->calls = 0;
}

void rig_clear(struct rig *rig)
{
	records_clear(&rig->sent);
	records_clear(&rig->delivered);
	rig->bursts = 0;
}

void rig_free(struct rig *rig)
{
	for (size_t i = 0; i < RIG_REMOTES; i++)
		wg_peer_free(rig->remotes[i].peer);
	wg_device_free(rig->device);
	rig_clear(rig);
	free(rig);
}

const struct record *rig_last_sent(const struct rig *rig)
{
	assert(rig->sent.count);
	return &rig->sent.at[rig->sent.count - 1];
}

void rig_jump(struct rig *rig, uint64_t duration_ns)
{
	uint64_t wall_ns = (uint64_t)rig->now.wall.tv_nsec + duration_ns;

	rig->now.ns += duration_ns;
	rig->now.wall.tv_sec += (time_t)(wall_ns / NS_PER_S);
	rig->now.wall.tv_nsec = (long)(wall_ns % NS_PER_S);
}

void rig_advance(struct rig *rig, uint64_t duration_ns)
{
	uint64_t end_ns = rig->now.ns + duration_ns;

	for (uint64_t due_ns; (due_ns = wg_device_deadline_ns(rig->device)) <= end_ns;) {
		rig_jump(rig, due_ns > rig->now.ns ? due_ns - rig->now.ns : 0);
		wg_device_tick(rig->device, &rig->now);
	}
	rig_jump(rig, end_ns - rig->now.ns);
}

struct drops {
	uint64_t counts[WG_VERDICT_COUNT];
};

static struct drops drops_of(const struct rig *rig)
{
	struct drops drops;

	for (enum wg_verdict verdict = 0; verdict < WG_VERDICT_COUNT; verdict++)
		drops.counts[verdict] = wg_device_drops(rig->device, verdict);
	return drops;
}

/* One input is counted at most once. */
static enum wg_verdict verdict_since(const struct rig *rig, const struct drops *before)
{
	const struct drops after = drops_of(rig);
	enum wg_verdict found = WG_OK;

	for (enum wg_verdict verdict = 0; verdict < WG_VERDICT_COUNT; verdict++) {
		if (after.counts[verdict] == before->counts[verdict])
			continue;
		assert(found == WG_OK && after.counts[verdict] == before->counts[verdict] + 1);
		found = verdict;
	}
	return found;
}

enum wg_verdict rig_offer(struct rig *rig, const struct path *from, struct packet datagram)
{
	const struct drops before = drops_of(rig);
	uint8_t *copy = rig_copy(datagram.data, datagram.len);

	wg_device_receive(rig->device, &(struct datagram){{copy, datagram.len, datagram.tos}, from},
			  1, &rig->now);
	/* Law H3: only a transport message is worked on in place. */
	assert(!datagram.len || copy[0] == 4 || memcmp(copy, datagram.data, datagram.len) == 0);
	free(copy);
	return verdict_since(rig, &before);
}

enum wg_verdict rig_receive(struct rig *rig, const struct path *from, const void *data, size_t len)
{
	const struct drops before = drops_of(rig);

	rig_offer(rig, from, (struct packet){.data = (uint8_t *)data, .len = len});
	rig_advance(rig, 0);
	return verdict_since(rig, &before);
}

enum wg_verdict rig_send(struct rig *rig, const void *packet, size_t len)
{
	const struct drops before = drops_of(rig);
	size_t room_len = PACKET_HEADROOM + len + PACKET_TAILROOM;
	uint8_t *room = memset(allocate(room_len), 0xee, room_len);

	memcpy(room + PACKET_HEADROOM, packet, len);
	wg_device_send(rig->device, &(struct packet){.data = room + PACKET_HEADROOM, .len = len}, 1,
		       &rig->now);
	free(room);
	return verdict_since(rig, &before);
}
