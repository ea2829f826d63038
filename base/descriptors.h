/* What a child is not to inherit. */
#pragma once

/* Both take every descriptor from @first on. */
void descriptors_close(int first);
void descriptors_close_on_exec(int first);
