/* The trigger options that operf and ocount share. */
#ifndef DAEMON_TRIGGER_OPTIONS_H
#define DAEMON_TRIGGER_OPTIONS_H

#include "libutil/command_line.h"

struct op_triggers {
	char *start; /* a symbol or an address, or NULL */
	char *stop;
	bool repeat;
};

/* These ids are higher than those of any tool's own options. */
enum { OP_OPTION_TRIGGER_START = 1000, OP_OPTION_TRIGGER_STOP, OP_OPTION_TRIGGER_REPEAT };

extern const struct poptOption op_trigger_options[];

/* Takes any of the ids above. */
int op_triggers_apply(struct op_triggers *triggers, int id, const char *value,
		      struct op_error *err);
void op_triggers_deinit(struct op_triggers *triggers);

/* other_target is the option that selected a target other than a command, or NULL. */
int op_triggers_check(const struct op_triggers *triggers, const char *other_target,
		      struct op_error *err);

static inline bool op_triggers_given(const struct op_triggers *triggers)
{
	return triggers->start || triggers->stop;
}

/* False for a symbol, and for NULL. */
bool op_trigger_is_address(const char *trigger);

/* Parses a hex address as nm prints it, with or without 0x. */
int op_trigger_parse_address(const char *trigger, uint64_t *address, struct op_error *err);

#endif
