/* Collects what the code under test logs. */
#pragma once

void capture_begin(void);
/* What standard error got since then. Good until the next call. */
const char *capture_end(void);
