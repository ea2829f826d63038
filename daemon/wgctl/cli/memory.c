#include "daemon/wgctl/cli/memory.h"

#include "base/log.h"
#include "daemon/wgctl/cli/command.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* The static program is wgd too, which lives through a failure. */
static bool is_wgctl;

void memory_exhausted(void)
{
	log_error("out of memory");
	_exit(EXIT_FAILED);
}

/* Defines what the linker's --wrap calls in place of @name. CMakeLists.txt has the same list. */
#define NEVER_FAILS(name, parameters, arguments)             \
	void *__real_##name parameters;                      \
	void *__wrap_##name parameters;                      \
	__attribute__((used)) void *__wrap_##name parameters \
	{                                                    \
		void *memory = __real_##name arguments;      \
                                                             \
		if (!memory && is_wgctl)                     \
			memory_exhausted();                  \
		return memory;                               \
	}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
NEVER_FAILS(malloc, (size_t size), (size))
NEVER_FAILS(calloc, (size_t count, size_t size), (count, size))
NEVER_FAILS(realloc, (void *old, size_t size), (old, size))
NEVER_FAILS(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
NEVER_FAILS(strdup, (const char *text), (text))
NEVER_FAILS(strndup, (const char *text, size_t len), (text, len))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void memory_init(void)
{
	is_wgctl = true;
	json_set_alloc_funcs(__wrap_malloc, free);
}
