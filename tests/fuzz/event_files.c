/* A CPU's description. The input is its unit_masks, a form feed, and its events. */
#include "libop/event/event_file.h"
#include "libutil/directory.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *split = memchr(data, '\f', size);
	size_t masks_size = split ? (size_t)(split - data) : 0;
	const struct op_event_tree tree = { .ours = "." };
	op_auto(op_string_pool_deinit) struct op_string_pool strings = { 0 };
	op_auto(op_descriptions_deinit) struct op_descriptions events = { 0 };
	auto_words struct op_words remarks = { 0 };
	struct op_error err;

	op_make_directories("a/b", 0700);
	write_bytes("a/b/unit_masks", data, masks_size);
	write_bytes("a/b/events", data + masks_size + !!split, size - masks_size - !!split);
	if (op_read_event_files(&tree, "a/b", &strings, &events, &remarks, &err) < 0)
		return 0;
	op_each (event, &events)
		assert(op_descriptions_find(&events, event->name));
	return 0;
}
