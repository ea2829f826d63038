/* No allocation fails in wgctl: when memory runs out, it says so and exits with status 1.
 *
 * The linker sends every call of malloc(), calloc(), realloc(), reallocarray(), strdup() and
 * strndup() here, those of base/ and config/ included, and memory_init() adds jansson's. So no
 * caller checks for NULL, for -ENOMEM or for a buffer's @failed. What libc allocates for itself,
 * as in asprintf(), is not covered.
 *
 * That exit is like a kill, which every command is built to survive. It dumps no core and flushes
 * no half-written output, and the kernel clears the pages that held secrets before it reuses them.
 */
#pragma once

/* Call it first. */
void memory_init(void);

/* For a library that reports the lack itself. */
_Noreturn void memory_exhausted(void);
