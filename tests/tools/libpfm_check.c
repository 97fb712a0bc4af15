/*
 * Compares the event files of each given CPU type with libpfm4. Prints "TYPE VERDICT EVENT[:MASK]"
 * for each event and named mask: "agrees", "differs", or "unknown" if libpfm4 has no such thing.
 * LIBPFM_FORCE_PMU names a table other than the type's own.
 */
#include "libop/event/libpfm.h"
#include "libop/event/spec.h"

struct table {
	struct op_string_pool strings;
	struct op_descriptions events;
};

static bool encodes_as(const char *event, const char *mask, uint64_t config)
{
	auto_free char *text = op_format("%s%s%s", event, mask ? ":" : "", mask ?: "");
	struct op_encoding encoding;
	struct op_error ignored;

	return op_libpfm_encode(text, &encoding, &ignored) == 0 && encoding.config[0] == config;
}

static bool has_config(const struct op_event_description *theirs, uint64_t config)
{
	op_each (mask, &theirs->masks) {
		if (encodes_as(theirs->libpfm_name, mask->name, config))
			return true;
	}
	return encodes_as(theirs->libpfm_name, NULL, config);
}

/*
 * An event with the same name must have the same encoding. Failing that, any event with it will do.
 */
static const char *judge(const struct table *table, const struct op_event_description *ours,
			 const char *mask, uint64_t config)
{
	op_each (theirs, &table->events) {
		if (!op_description_spelling(ours, theirs->name))
			continue;
		if (mask ? op_mask_find(&theirs->masks, mask) != NULL : !theirs->masks.count)
			return encodes_as(theirs->libpfm_name, mask, config) ? "agrees" : "differs";
	}
	op_each (theirs, &table->events) {
		if (has_config(theirs, config))
			return "agrees";
	}
	return "unknown";
}

static int check(struct op_catalogue *catalogue, const struct table *table,
		 const struct op_event_description *ours, const char *mask, struct op_error *err)
{
	auto_free char *spec = op_format("%s%s%s", ours->name, mask ? ":" : "", mask ?: "");
	op_auto(op_event_deinit) struct op_event event = { 0 };

	if (op_event_parse(catalogue, spec, OP_COUNTING, &event, err) < 0)
		return -1;
	printf("%s %s %s\n", catalogue->kinds.items[0].files,
	       judge(table, ours, mask, event.config), spec);
	return 0;
}

static int check_type(const char *type, struct op_error *err)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	struct table table = { 0 };
	int result = op_catalogue_load_type(&catalogue, type, err);

	if (result < 0)
		return -1;
	catalogue.is_complete = true; /* with the files alone */

	const char *pmu = getenv("LIBPFM_FORCE_PMU") ?: catalogue.kinds.items[0].libpfm_name;

	op_libpfm_list(pmu ?: "", &table.strings, &table.events);
	op_each (ours, &catalogue.kinds.items[0].events) {
		if (!table.events.count || op_description_is_generic(ours))
			continue;
		if (!ours->masks.count)
			result |= check(&catalogue, &table, ours, NULL, err);
		op_each (mask, &ours->masks)
			result |= check(&catalogue, &table, ours, mask->name, err);
	}
	op_descriptions_deinit(&table.events);
	op_string_pool_deinit(&table.strings);
	return result;
}

int main(int argc, char **argv)
{
	struct op_error err;

	for (int i = 1; i < argc; i++) {
		if (check_type(argv[i], &err) < 0) {
			fprintf(stderr, "%s\n", err.message);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
