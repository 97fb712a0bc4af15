/* Event and profile specifications, with the times in those. The input is words, one a line. */
#include "libop/event/spec.h"
#include "libutil/units.h"
#include "pp/query/spec.h"
#include "tests/fuzz/fuzz.h"

static void parse_events(const char *list)
{
	static struct op_catalogue catalogue;
	auto_words struct op_words specs = { 0 };
	struct op_error err;

	if (!catalogue.kinds.count &&
	    op_catalogue_load_type(&catalogue, "i386/ivybridge", &err) < 0)
		abort();
	op_event_split_list(&specs, list);
	for (size_t i = 0; i < OP_MIN(specs.count, 4); i++) {
		op_auto(op_event_deinit) struct op_event event = { 0 };

		if (op_event_parse(&catalogue, specs.items[i], i % 2 ? OP_COUNTING : 997, &event,
				   &err) == 0)
			free(op_event_spec(&event));
	}
}

static void parse_profile(const struct op_words *words)
{
	op_auto(op_spec_deinit) struct op_spec spec = { 0 };
	struct op_error err;

	if (op_spec_parse(&spec, words, 1900000000 * OP_SECOND, &err) < 0)
		return;
	op_spec_allows_task(&spec, "sh", "/a/b");
	op_spec_allows_images(&spec, "/bin/sh", "/lib/libc.so.6", "/lib/libc.so.6@1234");
	op_spec_allows_context(&spec,
			       &(struct op_context){ .flags = OP_CONTEXT_HAS_CPU, .cpu = 1 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_free char *text = op_strndup((const char *)data, size);
	auto_words struct op_words words = { 0 };
	auto_words struct op_words old_words = { 0 };
	auto_words struct op_words new_words = { 0 };
	struct op_error err;

	for (char *rest = text; rest;)
		op_words_add(&words, strsep(&rest, "\n"));
	parse_events(text);
	if (!op_spec_is_comparison(&words)) {
		parse_profile(&words);
	} else if (op_spec_split(&words, &old_words, &new_words, &err) == 0) {
		parse_profile(&old_words);
		parse_profile(&new_words);
	}
	return 0;
}
