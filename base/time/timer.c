#include "base/time/timer.h"

#include <stddef.h>

static void place(struct timer **link, struct timer *timer)
{
	*link = timer;
	if (timer)
		timer->link = link;
}

/* Joins two trees, either of which may be empty. The result's own link and sibling are stale. */
static struct timer *meld(struct timer *a, struct timer *b)
{
	if (!a || !b)
		return a ? a : b;

	struct timer *early = b->due_ns < a->due_ns ? b : a;
	struct timer *late = early == a ? b : a;

	place(&late->sibling, early->child);
	place(&early->child, late);
	return early;
}

/* Joins a list of siblings in pairs, then the pairs from last to first. The two passes are what
 * gives the heap its logarithmic amortised cost. */
static struct timer *meld_siblings(struct timer *first)
{
	struct timer *pairs = NULL;
	struct timer *tree = NULL;

	while (first) {
		struct timer *rest = first->sibling ? first->sibling->sibling : NULL;
		struct timer *pair = meld(first, first->sibling);

		pair->sibling = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct timer *rest = pairs->sibling;

		tree = meld(tree, pairs);
		pairs = rest;
	}
	return tree;
}

static void add_tree(struct timer_heap *heap, struct timer *tree)
{
	place(&heap->root, meld(heap->root, tree));
	if (heap->root)
		heap->root->sibling = NULL;
}

void timer_set(struct timer_heap *heap, struct timer *timer, uint64_t due_ns)
{
	if (timer_due_ns(timer) == due_ns)
		return;
	if (timer->link) {
		place(timer->link, timer->sibling);
		add_tree(heap, meld_siblings(timer->child));
	}
	*timer = (struct timer){.due_ns = due_ns};
	if (due_ns != TIME_NEVER)
		add_tree(heap, timer);
}

struct timer *timer_take_due(struct timer_heap *heap, uint64_t now_ns)
{
	struct timer *timer = heap->root;

	if (!timer || timer->due_ns > now_ns)
		return NULL;
	timer_set(heap, timer, TIME_NEVER);
	return timer;
}
