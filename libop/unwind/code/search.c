#include "libop/unwind/code/search.h"

/* This bounds one search. Unrolled loops in cryptography reach a quarter of it. */
enum { MOST_INSTRUCTIONS = 16 * 1024 };

static void add_node(struct op_search *search, struct op_search_node node)
{
	size_t count = search->nodes.count;

	if (op_table_intern(&search->nodes, &node.key) == count)
		search->nodes.items[count] = node;
}

void op_search_begin(struct op_search *search, uint64_t address)
{
	add_node(search, (struct op_search_node){ .key = address });
}

void op_search_deinit(struct op_search *search)
{
	op_table_deinit(&search->nodes);
	op_vector_deinit(&search->after_calls);
}

static void add_successors(struct op_search *search, size_t index)
{
	const struct op_decoded_instruction *instruction = &search->instruction;
	const struct op_search_node next = { instruction->next, index };

	if (op_is_call(instruction))
		op_vector_push(&search->after_calls, next);
	else if (op_falls_through(instruction))
		add_node(search, next);
	if (op_jumps_to_target(instruction))
		add_node(search, (struct op_search_node){ instruction->target, index });
	if (instruction->flow != OP_FLOW_INDIRECT_JUMP)
		return;
	search->is_incomplete = true;
	if (search->bridge)
		add_node(search, (struct op_search_node){ search->bridge, index });
}

static bool has_unvisited(struct op_search *search)
{
	if (search->visited == search->nodes.count) {
		op_each (node, &search->after_calls)
			add_node(search, *node);
		search->after_calls.count = 0;
	}
	return search->visited < search->nodes.count;
}

bool op_search_next(struct op_search *search)
{
	while (has_unvisited(search)) {
		if (search->visited == MOST_INSTRUCTIONS || --search->text->effort_left < 0) {
			search->is_incomplete = true;
			return false;
		}

		size_t index = search->visited++;

		search->address = search->nodes.items[index].key;
		if (op_text_decode(search->text, search->address, &search->instruction)) {
			add_successors(search, index);
			return true;
		}
		search->is_incomplete = true;
	}
	return false;
}

void op_search_trace_back(const struct op_search *search, struct op_addresses *path)
{
	path->count = 0;
	for (size_t index = search->visited - 1;; index = search->nodes.items[index].parent) {
		op_vector_push(path, search->nodes.items[index].key);
		if (!index)
			return;
	}
}
