#include "daemon/machine/images/address_space.h"

/* Only the draining thread changes address spaces. */
static uint64_t latest_serial;

struct op_address_space *op_address_space_share(struct op_address_space *space)
{
	if (space)
		space->references++;
	return space;
}

void op_address_space_release(struct op_address_space *space)
{
	if (!space || --space->references)
		return;
	op_each (mapping, space)
		op_live_image_release(mapping->image);
	free(space->items);
	free(space);
}

static struct op_address_space *make_private(struct op_address_space *shared)
{
	if (shared && shared->references == 1)
		return shared;

	struct op_address_space *space = op_new(struct op_address_space);

	space->references = 1;
	for (size_t i = 0; shared && i < shared->count; i++) {
		op_vector_push(space, shared->items[i]);
		op_live_image_hold(shared->items[i].image);
	}
	op_address_space_release(shared);
	return space;
}

/* Puts the pieces in place of the mappings from first up to end. */
static void splice_in(struct op_address_space *space, size_t first, size_t end,
		      const struct op_mapping *pieces, size_t piece_count)
{
	size_t after = space->count - end;

	for (size_t i = first; i < end; i++)
		op_live_image_release(space->items[i].image);
	op_vector_reserve(space, first + piece_count + after);
	memmove(&space->items[first + piece_count], &space->items[end], after * sizeof(*pieces));
	memcpy(&space->items[first], pieces, piece_count * sizeof(*pieces));
	space->count = first + piece_count + after;
}

void op_address_space_map(struct op_address_space **slot, const struct op_mapping *mapping)
{
	struct op_address_space *space = make_private(*slot);
	size_t first = op_vector_count_up_to(space, end, mapping->start);
	size_t end = op_vector_count_up_to(space, start, mapping->end - 1);
	struct op_mapping pieces[3];
	size_t piece_count = 0;

	if (first < end && space->items[first].start < mapping->start) {
		struct op_mapping below = space->items[first];

		below.end = mapping->start;
		op_live_image_hold(below.image);
		pieces[piece_count++] = below;
	}
	pieces[piece_count++] = *mapping;
	if (first < end && space->items[end - 1].end > mapping->end) {
		struct op_mapping above = space->items[end - 1];

		above.offset += mapping->end - above.start;
		above.start = mapping->end;
		op_live_image_hold(above.image);
		pieces[piece_count++] = above;
	}
	splice_in(space, first, end, pieces, piece_count);
	space->serial = ++latest_serial;
	*slot = space;
}
