/* The few attributes and macros that the whole tree uses. None of them hides control flow. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN and MAX */

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

#define SWAP(a, b)                        \
	do {                              \
		__typeof__(a) held = (a); \
		(a) = (b);                \
		(b) = held;               \
	} while (0)

#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer) - (offsetof(type, member))))

/* Makes a system call again for as long as a signal interrupts it. */
#define UNINTERRUPTED(call)                            \
	__extension__({                                \
		ssize_t result_;                       \
		do                                     \
			result_ = (call);              \
		while (result_ < 0 && errno == EINTR); \
		result_;                               \
	})
