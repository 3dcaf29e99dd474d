// SPDX-License-Identifier: GPL-2.0
#include "base/order.h"

#include <string.h>

#include "base/alloc.h"

#define DIGIT_BITS 11
#define DIGIT_MASK (BIT(DIGIT_BITS) - 1)

u32 *order_create(size_t count)
{
	u32 *order = xreallocarray(NULL, count, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = i;
	return order;
}

static void sort_by_digit(u32 *to, const u32 *from, const u64 *keys, size_t count,
			  unsigned int shift)
{
	u32 starts[DIGIT_MASK + 1] = {}, end = count;

	for (size_t i = 0; i < count; i++)
		starts[keys[i] >> shift & DIGIT_MASK]++;
	for (size_t digit = ARRAY_SIZE(starts); digit--;)
		starts[digit] = end -= starts[digit];
	for (size_t i = 0; i < count; i++)
		to[starts[keys[from[i]] >> shift & DIGIT_MASK]++] = from[i];
}

void order_by_keys(u32 *order, const u64 *keys, size_t count)
{
	u64 differing = 0;
	u32 *before;

	for (size_t i = 1; i < count; i++)
		differing |= keys[i] ^ keys[0];
	if (!differing)
		return;
	before = xreallocarray(NULL, count, sizeof(*before));
	while (differing) {
		unsigned int shift = __builtin_ctzll(differing);

		memcpy(before, order, count * sizeof(*order));
		sort_by_digit(order, before, keys, count, shift);
		differing &= ~(DIGIT_MASK << shift);
	}
	free(before);
}

struct node {
	struct node *parent, *child[2];
	bool red;
};

static bool side_of(const struct node *node)
{
	return node == node->parent->child[1];
}

/* Rotates @node into its parent's place. */
static void lift(struct node *node)
{
	struct node *parent = node->parent;
	bool side = side_of(node);
	struct node *inner = node->child[!side];

	parent->parent->child[side_of(parent)] = node;
	node->parent = parent->parent;
	node->child[!side] = parent;
	parent->parent = node;
	parent->child[side] = inner;
	if (inner)
		inner->parent = parent;
}

/* Neither the root nor the head above it is red. */
static void rebalance(struct node *node)
{
	while (node->parent->red) {
		struct node *parent = node->parent, *grandparent = parent->parent;
		struct node *uncle = grandparent->child[!side_of(parent)];

		grandparent->red = true;
		if (uncle && uncle->red) {
			parent->red = uncle->red = false;
			node = grandparent;
			continue;
		}
		if (side_of(node) != side_of(parent)) {
			lift(node);
			parent = node;
		}
		lift(parent);
		parent->red = false;
		return;
	}
}

static u32 *list_nodes(u32 *order, const struct node *nodes, const struct node *node)
{
	for (; node; node = node->child[1]) {
		order = list_nodes(order, nodes, node->child[0]);
		*order++ = node - nodes;
	}
	return order;
}

void order_by_insertion(u32 *order, size_t count, bool (*precedes)(void *context, u32 a, u32 b),
			void *context)
{
	struct node *nodes = xcalloc(count + 1, sizeof(*nodes)), *head = nodes + count;

	for (size_t i = 0; i < count; i++) {
		struct node *parent = head, **link = &head->child[0];

		while (*link) {
			parent = *link;
			link = &parent->child[!precedes(context, i, parent - nodes)];
		}
		nodes[i] = (struct node){ .parent = parent, .red = true };
		*link = &nodes[i];
		rebalance(&nodes[i]);
		head->child[0]->red = false;
	}
	list_nodes(order, nodes, head->child[0]);
	free(nodes);
}
