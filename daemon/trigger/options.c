#include "daemon/trigger/options.h"

#include <ctype.h>
#include <elf.h>

#include "daemon/trigger/arch/arch.h"

const struct poptOption op_trigger_options[] = {
	OP_VALUE("trigger-code-start", 0, OP_OPTION_TRIGGER_START, "SYMBOL",
		 "measure a thread, and those that it then starts, only from when it reaches this "
		 "function, or this address in the program"),
	OP_VALUE("trigger-code-stop", 0, OP_OPTION_TRIGGER_STOP, "SYMBOL",
		 "until it reaches this one; the same for both means until the function returns"),
	OP_FLAG("trigger-code-repeat", 0, OP_OPTION_TRIGGER_REPEAT,
		"every time, not only the first"),
	OP_VALUE("trigger-code-start-addresses", 0, OP_OPTION_TRIGGER_START, "SYMBOL", NULL),
	OP_VALUE("trigger-code-stop-addresses", 0, OP_OPTION_TRIGGER_STOP, "SYMBOL", NULL),
	POPT_TABLEEND
};

bool op_trigger_is_address(const char *trigger)
{
	return trigger && isdigit((unsigned char)trigger[0]) && !strchr(trigger, ':');
}

int op_trigger_parse_address(const char *trigger, uint64_t *address, struct op_error *err)
{
	char *end;

	errno = 0;
	*address = strtoull(trigger, &end, 16);
	if (errno || *end)
		return op_fail(err, "\"%s\" is not an address; write it in hex, like 0x401130",
			       trigger);
	return 0;
}

int op_triggers_apply(struct op_triggers *triggers, int id, const char *value, struct op_error *err)
{
	char **trigger = id == OP_OPTION_TRIGGER_START ? &triggers->start : &triggers->stop;
	uint64_t address;

	if (id == OP_OPTION_TRIGGER_REPEAT) {
		triggers->repeat = true;
		return 0;
	}
	if (*trigger)
		return op_fail(err, "it can be given only once");
	if (!*value)
		return op_fail(err, "give a function or an address");
	if (op_trigger_is_address(value) && op_trigger_parse_address(value, &address, err) < 0)
		return -1;
	*trigger = op_strdup(value);
	return 0;
}

void op_triggers_deinit(struct op_triggers *triggers)
{
	free(op_take(&triggers->start));
	free(op_take(&triggers->stop));
}

int op_triggers_check(const struct op_triggers *triggers, const char *other_target,
		      struct op_error *err)
{
	if (triggers->repeat && !(triggers->start && triggers->stop))
		return op_fail(err, "--trigger-code-repeat needs both --trigger-code-start and "
				    "--trigger-code-stop");
	if (!op_triggers_given(triggers))
		return 0;
	if (op_arch.machine == EM_NONE)
		return op_fail(err, "triggers work only on x86-64, arm64 and 32-bit ARM");
	if (other_target)
		return op_fail(
			err,
			"triggers do not go with %s: they switch the threads of one command, "
			"which has to be traced from its start. Give only a command",
			other_target);
	return 0;
}
