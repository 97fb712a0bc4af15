/* Groups samples by body of code. A body is a function, or one compilation of it by a JIT. */
#ifndef PP_CODE_BODIES_H
#define PP_CODE_BODIES_H

#include "pp/model/profile.h"

/* A spot is an address that has samples. */
struct op_sampled_address {
	uint64_t address;
	uint32_t location;
	struct op_amount *amounts; /* by column */
};

struct op_body {
	uint32_t image;
	uint32_t symbol;
	uint32_t load; /* in JIT code, its locations' variant */
	struct op_amount *amounts;
	OP_VECTOR(struct op_sampled_address) spots; /* by address; borrowed */
};

/* Bodies are sorted by image, with the hottest image first, and its hottest body first. */
struct op_bodies {
	OP_VECTOR_FIELDS(struct op_body);
	struct op_sampled_address *spots;
	struct op_amount *storage;
};

void op_bodies_build(struct op_bodies *bodies, const struct op_profile *profile);
void op_bodies_deinit(struct op_bodies *bodies);
#define auto_bodies op_auto(op_bodies_deinit)

#endif
