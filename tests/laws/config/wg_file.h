/* Draws wg-quick files, spelt in any way that the stock tools allow, along with what they mean. */
#pragma once

#include "config/file/config.h"
#include "tests/laws/config/device.h"

/* Every line that is only a comment, and no name, holds this. */
#define COMMENT_MARK "remark"

struct wg_file {
	struct device device; /* What `wg setconf` makes of it. */
	bool addresses[3];
	char servers[256], domains[256];       /* Each after ", ". */
	char hooks[CONFIG_HOOK_COUNT][1024];   /* As lines of the canonical form. */
	const char *mtu, *table, *save_config; /* Or NULL for the default. */
};

/* Fills a zeroed @file, and appends its text. No peer has the file's own key. */
void wg_file_draw(struct wg_file *file, struct buffer *text);

/* @config has the canonical form and the secrets of @file. */
void wg_file_check(const struct wg_file *file, const struct config *config);
