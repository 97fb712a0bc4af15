/* ophelp's answers about single events. Each prints to stdout. */
#ifndef PP_OPHELP_ANSWERS_H
#define PP_OPHELP_ANSWERS_H

#include "libop/event/spec.h"

/* Prints a counter for each event. If there are too few, events share them, as in the kernel. */
void op_print_counters(const struct op_catalogue *catalogue, const struct op_event_list *events);

int op_print_code(struct op_catalogue *catalogue, const char *name, struct op_error *err);
void op_print_default_event(const struct op_catalogue *catalogue);
void op_print_unit_mask(const struct op_catalogue *catalogue, const struct op_event *event);
void op_print_extra_mask(const struct op_catalogue *catalogue, const struct op_event *event);
void op_print_encodings(const struct op_event *event);

#endif
