#include "libop/session/write/stack_table.h"

#include "libop/session/format/entries.h"
#include "libop/session/format/segment_files.h"
#include "libutil/directory.h"

/* These bound the memory of the writer and of readers. */
enum { MAX_NODES = 256 * 1024, MAX_LEAVES = 128 * 1024 };

static const size_t max_definitions[OP_DEFINITION_KINDS] = {
	[OP_DEFINE_STRING] = 96 * 1024,
	[OP_DEFINE_IMAGE] = 2048,
	[OP_DEFINE_ATTRIBUTES] = 96 * 1024,
	[OP_DEFINE_CONTEXT] = 32 * 1024,
};

static const char *const file_prefixes[] = { OP_NODES_PREFIX, OP_LEAVES_PREFIX };

void op_stack_table_init(struct op_stack_table *table, int session_fd, uint32_t number,
			 const struct op_ownership *ownership)
{
	*table =
		(struct op_stack_table){ .number = number, .files = { session_fd, *ownership, 0 } };
}

void op_stack_table_deinit(struct op_stack_table *table)
{
	op_frame_set_deinit(&table->nodes);
	op_frame_set_deinit(&table->leaves);
	op_recent_set_deinit(&table->recent_entries);
	for (size_t kind = 0; kind < OP_DEFINITION_KINDS; kind++)
		op_table_deinit(&table->definitions[kind]);
	*table = (struct op_stack_table){ 0 };
}

uint32_t op_stack_table_id(struct op_stack_table *table, enum op_definition_kind kind,
			   const struct op_buffer *definition)
{
	struct op_digest digest = op_digest_bytes(definition->items, definition->count);
	uint32_t first_id = kind == OP_DEFINE_ATTRIBUTES ? OP_NO_ATTRIBUTES + 1 : 0;

	return first_id + op_table_intern(&table->definitions[kind], &digest);
}

static int append_block(struct op_stack_table *table, enum op_block_type type,
			struct op_buffer *payload, struct op_error *err)
{
	bool is_nodes = type == OP_BLOCK_NODES;
	struct op_growing_file *file = is_nodes ? &table->node_file : &table->leaf_file;
	struct op_file_name name =
		op_stack_file_name(is_nodes ? OP_NODES_PREFIX : OP_LEAVES_PREFIX, table->number);
	auto_buffer struct op_buffer block = { 0 };

	/* A killed writer may have left a file of this name, which no segment uses. */
	if (!file->size) {
		unlinkat(table->files.dir_fd, name.text, 0);
		table->has_new_file = true;
	}
	op_put_block(&block, type, payload);
	return op_growing_file_append(file, &table->files, name.text,
				      is_nodes ? OP_FILE_NODES : OP_FILE_LEAVES, &block, err);
}

/* A node always comes after its caller, so the caller's stored id is known when it is needed. */
static void intern_nodes(struct op_stack_table *table, struct op_id_map *map)
{
	map->nodes.count = 0;
	op_each (item, &map->window->nodes) {
		union op_stored_frame frame = { .node = item->key };

		frame.node.offset = op_id_map_offset(map, item->key.image, item->key.offset);
		frame.node.image = map->images.items[item->key.image];
		frame.node.caller = op_id_map_stack(map, item->key.caller);
		op_vector_push(&map->nodes,
			       OP_FIRST_NODE + op_frame_set_intern(&table->nodes, frame));
	}
}

int op_stack_table_add_nodes(struct op_stack_table *table, struct op_id_map *map,
			     struct op_error *err)
{
	auto_buffer struct op_buffer payload = { 0 };
	size_t first = table->nodes.count;

	intern_nodes(table, map);
	if (table->nodes.count == first)
		return 0;

	op_buffer_put_varint(&payload, OP_FIRST_NODE + first);
	for (size_t index = first; index < table->nodes.count; index++) {
		const struct op_node *node = &table->nodes.items[index].node;

		op_buffer_put_varint(&payload, OP_FIRST_NODE + index - node->caller);
		op_buffer_put_varint(&payload,
				     (uint64_t)node->image << 1 | node->is_return_address);
		op_buffer_put_varint(&payload, node->offset);
	}
	return append_block(table, OP_BLOCK_NODES, &payload, err);
}

static union op_stored_frame leaf_of(const struct op_entry_key *key)
{
	return (union op_stored_frame){ .leaf = { key->offset, key->caller, key->context } };
}

/*
 * Whether most of the entries with stacks were in earlier windows too, as on a busy server. A leaf
 * that is used only once takes more space than a plain entry, as it would in a compiler.
 */
static bool entries_recur(struct op_stack_table *table, const struct op_entries *entries)
{
	size_t with_stacks = 0;
	size_t seen_before = 0;

	op_each (entry, entries) {
		union op_stored_frame frame = leaf_of(&entry->key);

		if (entry->key.caller < OP_FIRST_NODE)
			continue;
		with_stacks++;
		seen_before +=
			op_recent_set_add(&table->recent_entries, op_stored_frame_hash(frame));
	}
	return seen_before > with_stacks / 2;
}

static void refer_to_leaf(struct op_entry_key *key, uint32_t id)
{
	key->offset = id;
	key->caller = OP_OFFSET_IS_LEAF;
	key->context = 0;
}

/* Column by column, as entries are, and each number as a difference from the one before. */
static int write_leaves(struct op_stack_table *table, size_t first, struct op_error *err)
{
	auto_buffer struct op_buffer payload = { 0 };
	auto_buffer struct op_buffer offsets = { 0 };
	auto_buffer struct op_buffer callers = { 0 };
	struct op_leaf previous = { 0 };

	op_buffer_put_varint(&payload, first);
	op_buffer_put_varint(&payload, table->leaves.count - first);
	for (size_t id = first; id < table->leaves.count; id++) {
		const struct op_leaf *leaf = &table->leaves.items[id].leaf;

		op_buffer_put_signed(&payload, (int64_t)leaf->context - previous.context);
		op_buffer_put_signed(&offsets, (int64_t)(leaf->offset - previous.offset));
		op_buffer_put_signed(&callers, (int64_t)leaf->caller - previous.caller);
		previous = *leaf;
	}
	op_buffer_append(&payload, offsets.items, offsets.count);
	op_buffer_append(&payload, callers.items, callers.count);
	return append_block(table, OP_BLOCK_LEAVES, &payload, err);
}

static int compare_keys(const void *left, const void *right)
{
	return op_entry_compare(*(struct op_entry_key *const *)left,
				*(struct op_entry_key *const *)right);
}

int op_stack_table_add_leaves(struct op_stack_table *table, struct op_entries *entries,
			      struct op_error *err)
{
	auto_vector OP_VECTOR(struct op_entry_key *) without_leaf = { 0 };
	size_t first = table->leaves.count;
	bool may_add = entries_recur(table, entries);

	op_each (entry, entries) {
		if (entry->key.caller < OP_FIRST_NODE)
			continue;

		uint32_t id = op_frame_set_find(&table->leaves, leaf_of(&entry->key));

		if (id != OP_NO_SUCH_FRAME)
			refer_to_leaf(&entry->key, id);
		else if (may_add && first + without_leaf.count < MAX_LEAVES)
			op_vector_push(&without_leaf, &entry->key);
	}

	/* In this order, a leaf differs little from the one before. */
	op_vector_sort(&without_leaf, compare_keys);
	op_each (key, &without_leaf)
		refer_to_leaf(*key, op_frame_set_intern(&table->leaves, leaf_of(*key)));
	return without_leaf.count ? write_leaves(table, first, err) : 0;
}

int op_stack_table_sync(struct op_stack_table *table, struct op_error *err)
{
	struct op_file_name nodes = op_stack_file_name(OP_NODES_PREFIX, table->number);
	struct op_file_name leaves = op_stack_file_name(OP_LEAVES_PREFIX, table->number);

	if (op_growing_file_sync(&table->node_file, &table->files, nodes.text, err) < 0 ||
	    op_growing_file_sync(&table->leaf_file, &table->files, leaves.text, err) < 0 ||
	    (table->has_new_file && op_file_group_sync(&table->files, err) < 0))
		return -1;
	table->has_new_file = false;
	return 0;
}

bool op_stack_table_is_full(const struct op_stack_table *table, unsigned limit_factor)
{
	for (size_t kind = 0; kind < OP_DEFINITION_KINDS; kind++) {
		if (table->definitions[kind].count >= max_definitions[kind])
			return true;
	}
	return table->nodes.count >= (size_t)limit_factor * MAX_NODES;
}

uint64_t op_stack_table_disk_space(int session_fd, uint32_t number)
{
	uint64_t space = 0;

	for (size_t i = 0; i < OP_COUNT_OF(file_prefixes); i++)
		space +=
			op_tree_size(session_fd, op_stack_file_name(file_prefixes[i], number).text);
	return space;
}

void op_stack_table_remove(int session_fd, uint32_t number)
{
	for (size_t i = 0; i < OP_COUNT_OF(file_prefixes); i++)
		unlinkat(session_fd, op_stack_file_name(file_prefixes[i], number).text, 0);
}
