/* Disassembles a body of code. Each of its samples is attached to one of the instructions. */
#ifndef PP_CODE_LISTING_H
#define PP_CODE_LISTING_H

#include "pp/code/bodies.h"

struct op_listed_instruction {
	uint64_t address;
	size_t text; /* an offset into the listing's text */
	struct op_source_line line;
	const struct op_sampled_address *spots; /* more than one only if samples fell inside it */
	size_t spot_count;
};

/* If the function's bounds or code are unknown, the listing has only the sampled addresses. */
struct op_disassembly {
	OP_VECTOR(struct op_listed_instruction) instructions;
	struct op_buffer text;
	uint64_t address;
	char *section; /* or NULL */
	const char *why_no_code; /* or NULL */
};

static inline const char *op_instruction_text(const struct op_disassembly *listing,
					      const struct op_listed_instruction *instruction)
{
	return (const char *)listing->text.items + instruction->text;
}

void op_disassembly_deinit(struct op_disassembly *listing);
#define auto_disassembly op_auto(op_disassembly_deinit)

/* A lister disassembles the bodies of one image. It adds source lines if the query wants them. */
struct op_lister;
struct op_finder;

/* options are those of objdump -M, or NULL. */
struct op_lister *op_lister_create(const struct op_profile *profile, struct op_finder *finder,
				   uint32_t image, const char *options);
void op_lister_destroy(struct op_lister *lister);

/* The listing borrows from the body and the lister. */
void op_lister_list(struct op_lister *lister, const struct op_body *body,
		    struct op_disassembly *listing);

/* These return the code's file and its format. The format is NULL if there is no code. */
const char *op_lister_path(const struct op_lister *lister);
const char *op_lister_format(const struct op_lister *lister);

/* See op_disassembler_unused_options. */
const char *op_lister_unused_options(const struct op_lister *lister);

#endif
