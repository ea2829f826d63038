#include "config/array.h"

#include "crypto/secret.h"

#include <stdlib.h>
#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t count, size_t more, size_t size)
{
	if (count + more > *capacity) {
		size_t wanted = MAX(count + more, 2 * count);
		void *fresh = reallocarray(NULL, wanted, size);

		if (!fresh)
			return NULL;
		if (count)
			memcpy(fresh, items, count * size);
		secret_free(items, count * size);
		items = fresh;
		*capacity = wanted;
	}
	memset((char *)items + count * size, 0, more * size);
	return items;
}
