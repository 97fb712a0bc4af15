/* A process's executable mappings. A fork shares them until either side maps something. */
#ifndef DAEMON_MACHINE_IMAGES_ADDRESS_SPACE_H
#define DAEMON_MACHINE_IMAGES_ADDRESS_SPACE_H

#include "daemon/machine/images/live_image.h"

struct op_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* the offset in the image that is mapped at start */

	/* A sample from before this time may have been in an earlier mapping that we missed. */
	uint64_t known_since;

	struct op_live_image *image; /* NULL for anonymous memory */
};

/* An address as an image and an offset in it. pp/ calls the same thing a location. */
struct op_place {
	struct op_live_image *image;
	uint64_t offset;
	const struct op_mapping *mapping; /* NULL if it is in none */
};

/* A NULL pointer is an empty address space. */
struct op_address_space {
	OP_VECTOR_FIELDS(struct op_mapping); /* sorted, and never overlapping */
	unsigned references;
	uint64_t serial; /* no other space has it, and each change gives a new one */
};

struct op_address_space *op_address_space_share(struct op_address_space *space);
void op_address_space_release(struct op_address_space *space);

/*
 * Takes over the reference to the mapping's image. The kernel does not report munmap, so a new
 * mapping trims or splits whatever was there.
 */
void op_address_space_map(struct op_address_space **slot, const struct op_mapping *mapping);

static inline const struct op_mapping *op_address_space_find(const struct op_address_space *space,
							     uint64_t address)
{
	size_t before = space ? op_vector_count_up_to(space, start, address) : 0;

	return before && address < space->items[before - 1].end ? &space->items[before - 1] : NULL;
}

#endif
