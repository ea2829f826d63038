#include "daemon/ipc/messages.h"

#include "config/request/text.h"

struct message *request_message(uint32_t type, const struct request *request)
{
	struct buffer text = {0};
	struct message *message = NULL;

	request_format(&text, request);
	if (!text.failed && text.len <= MESSAGE_TEXT_MAX)
		message = message_new(type, text.data, text.len);
	buffer_fini(&text);
	return message;
}
