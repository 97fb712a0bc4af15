#include "libop/session/window.h"

void op_ledger_add(struct op_ledger *total, const struct op_ledger *part)
{
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		total->counts[item] += part->counts[item];
}

bool op_ledger_is_empty(const struct op_ledger *ledger)
{
	static const struct op_ledger empty;

	return memcmp(ledger, &empty, sizeof(empty)) == 0;
}

uint64_t op_ledger_missing(const struct op_ledger *ledger)
{
	return ledger->counts[OP_LOST] + ledger->counts[OP_DROPPED] + ledger->counts[OP_UNWRITTEN];
}

void op_window_deinit(struct op_window *window)
{
	op_string_pool_deinit(&window->strings);
	op_vector_deinit(&window->images);
	op_table_deinit(&window->contexts);
	op_table_deinit(&window->nodes);
	op_table_deinit(&window->entries);
}

void op_window_clear(struct op_window *window)
{
	window->start_ns = 0;
	window->end_ns = 0;
	window->ledger = (struct op_ledger){ 0 };
	op_string_pool_deinit(&window->strings);
	window->images.count = 0;
	op_table_clear(&window->contexts);
	op_table_clear(&window->nodes);
	op_table_clear(&window->entries);
}

uint32_t op_window_add_image(struct op_window *window, const struct op_image *image)
{
	struct op_image *added = op_vector_add(&window->images);

	*added = *image;
	added->path = op_string_pool_keep(&window->strings, image->path);
	added->problem = op_string_pool_keep(&window->strings, image->problem ?: "");
	return (uint32_t)window->images.count - 1;
}
