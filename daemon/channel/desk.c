#include "daemon/channel/desk.h"

#include <stdlib.h>

/* A verdict names the key that it is about, since two guests may hold the token. */
static void write_verdict(struct channel_frame *reply, enum join_verdict verdict,
			  const uint8_t *key)
{
	frame_begin(reply, FRAME_VERDICT);
	frame_append(reply, &(uint8_t){(uint8_t)verdict}, 1);
	if (key)
		frame_append(reply, key, KEY_LEN);
}

/* The upload of the guest with @key. NULL if another guest is at this desk, or all are busy. */
static struct upload *find_upload(struct desk *desk, const uint8_t *key, size_t *count,
				  const struct instant *now)
{
	if (!desk->upload && *count < JOINS_MAX &&
	    (desk->upload = calloc(1, sizeof(*desk->upload)))) {
		memcpy(desk->upload->offer.key.bytes, key, KEY_LEN);
		++*count;
	}
	if (!desk->upload || memcmp(desk->upload->offer.key.bytes, key, KEY_LEN) != 0)
		return NULL;
	desk->upload->heard_ns = now->ns;
	return desk->upload;
}

static void give_block(struct channel_frame *reply, size_t index, const struct mceliece_public *key)
{
	if (!key) {
		write_verdict(reply, JOIN_KEYS_CHANGED, NULL);
		return;
	}
	join_begin_indexed(reply, FRAME_BLOCK, index);
	frame_append(reply, &key->bytes[index * JOIN_BLOCK_LEN], join_block_len(index));
}

/* The first copy of a block counts, so an offer cannot change while it is judged. */
static void store_block(struct upload *upload, size_t index, const uint8_t *bytes)
{
	if (upload->has[index] || upload->stage != UPLOAD_OPEN)
		return;
	memcpy(&upload->offer.rosenpass.bytes[index * JOIN_BLOCK_LEN], bytes,
	       join_block_len(index));
	upload->has[index] = true;
	upload->count++;
}

static enum join_verdict take_offer(struct upload *upload, bool has_rosenpass)
{
	if (upload->stage != UPLOAD_OPEN)
		return upload->verdict;
	if (has_rosenpass && upload->count < JOIN_BLOCKS)
		return JOIN_MISSING;
	upload->offer.has_rosenpass = has_rosenpass;
	upload->stage = UPLOAD_OFFERED;
	return upload->verdict = JOIN_WAIT;
}

static bool is_request(size_t *index, const struct channel_frame *frame)
{
	if (frame->type == FRAME_OFFER)
		return frame->len == KEY_LEN + 1;
	if (!join_read_index(index, frame))
		return false;
	if (frame->type == FRAME_PUT)
		return frame->len == JOIN_INDEX_LEN + KEY_LEN + join_block_len(*index);
	return frame->type == FRAME_GET && frame->len == JOIN_INDEX_LEN;
}

bool desk_answer(struct desk *desk, struct channel_frame *reply,
		 const struct channel_frame *request, const struct desk_setting *setting,
		 const struct instant *now)
{
	const uint8_t *key = &request->body[request->type == FRAME_PUT ? JOIN_INDEX_LEN : 0];
	struct upload *upload;
	size_t index = 0;

	if (!is_request(&index, request))
		return false;
	if (setting->has_expired) {
		write_verdict(reply, JOIN_EXPIRED, NULL);
	} else if (request->type == FRAME_GET) {
		give_block(reply, index, setting->own_key);
	} else if (request->type == FRAME_OFFER && !key[KEY_LEN] != !setting->own_key) {
		write_verdict(reply, JOIN_KEYS_CHANGED, key);
	} else if (!(upload = find_upload(desk, key, setting->upload_count, now))) {
		write_verdict(reply, JOIN_BUSY, key);
	} else if (request->type == FRAME_PUT) {
		store_block(upload, index, &key[KEY_LEN]);
		join_begin_indexed(reply, FRAME_STORED, index);
	} else {
		write_verdict(reply, take_offer(upload, key[KEY_LEN]), key);
	}
	return true;
}

const struct join_offer *desk_take_offer(struct desk *desk)
{
	if (!desk->upload || desk->upload->stage != UPLOAD_OFFERED)
		return NULL;
	desk->upload->stage = UPLOAD_TAKEN;
	return &desk->upload->offer;
}

bool desk_judge(struct desk *desk, struct channel_frame *news, enum join_verdict verdict,
		const struct instant *now)
{
	struct upload *upload = desk->upload;

	if (!upload || upload->stage != UPLOAD_TAKEN)
		return false;
	upload->stage = UPLOAD_JUDGED;
	upload->verdict = verdict;
	upload->judged_ns = now->ns;
	write_verdict(news, verdict, upload->offer.key.bytes);
	return true;
}

uint64_t desk_deadline_ns(const struct desk *desk)
{
	const struct upload *upload = desk->upload;

	if (!upload || upload->stage == UPLOAD_TAKEN)
		return TIME_NEVER;
	return upload->stage == UPLOAD_JUDGED ? upload->judged_ns + DESK_VERDICT_NS
					      : upload->heard_ns + DESK_PATIENCE_NS;
}

void desk_clear(struct desk *desk, size_t *upload_count)
{
	*upload_count -= desk->upload != NULL;
	free(desk->upload);
	desk->upload = NULL;
}
