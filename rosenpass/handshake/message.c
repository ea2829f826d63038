#include "rosenpass/handshake/message.h"

#include "rosenpass/handshake/hash.h"

#include <assert.h>
#include <string.h>

#define TRAILER_LEN (RP_MAC_LEN + RP_COOKIE_LEN)

static_assert(RP_HEADER_LEN + sizeof(struct rp_resp_hello) + TRAILER_LEN == RP_FRAME_MAX_LEN,
	      "RespHello is the longest message");

/* A payload struct is its head, a gap that is not sent, and its tail. */
struct layout {
	size_t head_len, gap_len, tail_len;
};

static struct layout around_ciphertext(size_t len, size_t ct_at, enum mceliece_form form)
{
	return (struct layout){ct_at + form, MCELIECE_CT_MAX_LEN - form,
			       len - ct_at - MCELIECE_CT_MAX_LEN};
}

/* All zero for a type that does not exist. */
static struct layout layout_of(enum rp_type type, enum mceliece_form form)
{
	switch (type) {
	case RP_INIT_HELLO:
		return around_ciphertext(sizeof(struct rp_init_hello),
					 offsetof(struct rp_init_hello, sctr), form);
	case RP_RESP_HELLO:
		return around_ciphertext(sizeof(struct rp_resp_hello),
					 offsetof(struct rp_resp_hello, scti), form);
	case RP_INIT_CONF:
		return (struct layout){.head_len = sizeof(struct rp_init_conf)};
	case RP_EMPTY_DATA:
		return (struct layout){.head_len = sizeof(struct rp_empty_data)};
	case RP_COOKIE_REPLY:
		return (struct layout){.head_len = sizeof(struct rp_cookie_reply)};
	default:
		return (struct layout){0};
	}
}

static size_t wire_len(enum rp_type type, enum mceliece_form form)
{
	const struct layout layout =
		layout_of(type == RP_COOKIE_REPLY ? RP_INIT_HELLO : type, form);

	return RP_HEADER_LEN + layout.head_len + layout.tail_len + TRAILER_LEN;
}

enum rp_verdict rp_message_gate(struct rp_message *out, const uint8_t *bytes, size_t len)
{
	if (len == 0)
		return RP_DROP_BAD_LENGTH;

	enum rp_type type = bytes[0];
	enum mceliece_form form =
		len == wire_len(type, MCELIECE_CT_156) ? MCELIECE_CT_156 : MCELIECE_CT_188;

	if (layout_of(type, form).head_len == 0)
		return RP_DROP_BAD_TYPE;
	if (len != wire_len(type, form))
		return RP_DROP_BAD_LENGTH;
	*out = (struct rp_message){.bytes = bytes, .len = len, .type = type, .form = form};
	return RP_OK;
}

void rp_message_read(void *payload, size_t payload_len, const struct rp_message *message)
{
	const struct layout layout = layout_of(message->type, message->form);
	const uint8_t *in = message->bytes + RP_HEADER_LEN;
	uint8_t *out = payload;

	assert(payload_len == layout.head_len + layout.gap_len + layout.tail_len);
	memcpy(out, in, layout.head_len);
	memset(out + layout.head_len, 0, layout.gap_len);
	memcpy(out + layout.head_len + layout.gap_len, in + layout.head_len, layout.tail_len);
}

bool rp_message_has_mac(const struct rp_message *message, enum rp_hash hash,
			const struct sym_key *mac_key)
{
	struct sym_key mac;

	rp_keyed_hash(hash, &mac, mac_key, message->bytes, message->len - TRAILER_LEN);
	return secret_equal(&mac, rp_message_mac(message), RP_MAC_LEN);
}

static void write_payload(struct rp_frame *frame, enum rp_type type, enum mceliece_form form,
			  const uint8_t *in)
{
	const struct layout layout = layout_of(type, form);
	uint8_t *out = frame->bytes + RP_HEADER_LEN;

	*frame = (struct rp_frame){.bytes = {(uint8_t)type}, .len = wire_len(type, form)};
	memcpy(out, in, layout.head_len);
	memcpy(out + layout.head_len, in + layout.head_len + layout.gap_len, layout.tail_len);
}

void rp_frame_write(struct rp_frame *out, enum rp_type type, const void *payload,
		    enum rp_profile profile, const struct sym_key *mac_key)
{
	struct sym_key mac;

	write_payload(out, type, rp_profile_form(profile), payload);
	rp_keyed_hash(rp_profile_hash(profile), &mac, mac_key, out->bytes, out->len - TRAILER_LEN);
	memcpy(out->bytes + out->len - TRAILER_LEN, &mac, RP_MAC_LEN);
}

void rp_frame_write_cookie_reply(struct rp_frame *out, const struct rp_cookie_reply *reply,
				 enum mceliece_form form)
{
	write_payload(out, RP_COOKIE_REPLY, form, (const uint8_t *)reply);
}
