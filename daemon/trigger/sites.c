#include "daemon/trigger/sites.h"

#include "daemon/trigger/address.h"
#include "libutil/log.h"

static const struct {
	enum op_site_kind kind;
	const char *symbol;
} runtime_functions[] = {
	{ OP_SITE_SETJMP, "setjmp" },		{ OP_SITE_SETJMP, "_setjmp" },
	{ OP_SITE_SETJMP, "sigsetjmp" },	{ OP_SITE_SETJMP, "__sigsetjmp" },
	{ OP_SITE_LONGJMP, "longjmp" },		{ OP_SITE_LONGJMP, "_longjmp" },
	{ OP_SITE_LONGJMP, "siglongjmp" },	{ OP_SITE_LONGJMP, "__longjmp_chk" },
	{ OP_SITE_CATCH, "__cxa_begin_catch" },
};

static int find_address(struct op_sites *sites, enum op_site_kind kind, const char *trigger,
			const struct op_site_search *search, struct op_error *err)
{
	const struct op_loaded_file *program = search->loaded->items;
	struct op_checked_address checked;

	if (program->file != search->command)
		return 0;
	if (op_check_address(search->pid, program, trigger, &checked, err) < 0)
		return -1;
	op_vector_push(&sites->of_kind[kind], checked.address);
	sites->is_inside_function[kind] = !checked.is_entry;
	return 0;
}

static int find_trigger(struct op_sites *sites, enum op_site_kind kind, const char *trigger,
			const struct op_site_search *search, struct op_error *err)
{
	if (!trigger)
		return 0;
	if (op_trigger_is_address(trigger))
		return find_address(sites, kind, trigger, search, err);

	enum op_lookup_result result = op_look_up_function(
		search->loaded, trigger, &sites->of_kind[kind], search->notices, err);

	if (result != OP_LOOKUP_ABSENT)
		return result == OP_LOOKUP_FOUND ? 0 : -1;
	if (search->must_find)
		return op_explain_absent_function(search->loaded, trigger, err);
	if (sites->of_kind[OP_SITE_START].count)
		op_notify(search->notices, OP_WARNING,
			  "%s has the start trigger but no function \"%s\" to stop at",
			  sites->program, trigger);
	op_debug("%s has no function \"%s\"", sites->program, trigger);
	return 0;
}

static int find_all(struct op_sites *sites, const struct op_site_search *search,
		    struct op_error *err)
{
	const struct op_triggers *triggers = search->triggers;

	if (find_trigger(sites, OP_SITE_START, triggers->start, search, err) < 0 ||
	    find_trigger(sites, OP_SITE_STOP, triggers->stop, search, err) < 0)
		return -1;
	op_each (start, &sites->of_kind[OP_SITE_START])
		sites->until_return |= op_sites_have(sites, OP_SITE_STOP, *start);
	if (!sites->until_return)
		return 0;
	if (sites->is_inside_function[OP_SITE_START] || sites->is_inside_function[OP_SITE_STOP])
		return op_fail(err,
			       "the same place for both triggers means until its function returns, "
			       "but %s is not the start of a function",
			       triggers->start);
	op_vector_deinit(&sites->of_kind[OP_SITE_STOP]);
	for (size_t i = 0; i < OP_COUNT_OF(runtime_functions); i++)
		op_look_up_symbol(search->loaded, runtime_functions[i].symbol,
				  &sites->of_kind[runtime_functions[i].kind]);
	return 0;
}

int op_sites_find(struct op_sites *sites, const struct op_site_search *search, struct op_error *err)
{
	*sites = (struct op_sites){ .program = search->loaded->items[0].file->path };
	if (find_all(sites, search, err) == 0)
		return 0;
	op_sites_deinit(sites);
	return -1;
}

void op_sites_copy(struct op_sites *copy, const struct op_sites *sites)
{
	*copy = *sites;
	for (enum op_site_kind kind = 0; kind < OP_SITE_KINDS; kind++) {
		copy->of_kind[kind] = (struct op_site_addresses){ 0 };
		op_each (address, &sites->of_kind[kind])
			op_vector_push(&copy->of_kind[kind], *address);
	}
}

void op_sites_deinit(struct op_sites *sites)
{
	for (enum op_site_kind kind = 0; kind < OP_SITE_KINDS; kind++)
		op_vector_deinit(&sites->of_kind[kind]);
	*sites = (struct op_sites){ 0 };
}
