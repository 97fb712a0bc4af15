/* Which of an event's unit masks a specification means. */
#ifndef LIBOP_EVENT_MASK_CHOICE_H
#define LIBOP_EVENT_MASK_CHOICE_H

#include "libop/event/description.h"
#include "libop/event/request.h"

struct op_mask_choice {
	uint64_t value;
	struct op_mask_flags flags;
	struct op_words names; /* empty if the chosen masks have no names */
	const char *description; /* or NULL */
	bool is_default;
	bool needs_libpfm;
	struct op_words modifiers; /* the words that name no mask, as NAME=VALUE */
};

int op_mask_choose(struct op_mask_choice *choice, const struct op_event_description *event,
		   const struct op_event_request *request, struct op_error *err);
void op_mask_choice_deinit(struct op_mask_choice *choice);

/* Appends "; its unit masks are ...", or that it has none. */
void op_masks_offer(const struct op_event_description *event, struct op_error *err);

#endif
