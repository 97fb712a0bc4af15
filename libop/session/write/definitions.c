#include "libop/session/write/definitions.h"

static const enum op_block_type block_types[OP_DEFINITION_KINDS] = {
	[OP_DEFINE_STRING] = OP_BLOCK_STRINGS,
	[OP_DEFINE_IMAGE] = OP_BLOCK_IMAGES,
	[OP_DEFINE_ATTRIBUTES] = OP_BLOCK_ATTRIBUTES,
	[OP_DEFINE_CONTEXT] = OP_BLOCK_CONTEXTS,
};

struct definer {
	struct op_defined_ids *defined;
	struct op_stack_table *stacks;
	struct op_id_map *map;
	struct op_buffer record; /* the definition that is being encoded */
	struct op_buffer payloads[OP_DEFINITION_KINDS];
};

void op_defined_ids_deinit(struct op_defined_ids *defined)
{
	for (size_t kind = 0; kind < OP_DEFINITION_KINDS; kind++)
		op_vector_deinit(&defined->of_kind[kind]);
}

/* Returns the id of the record, and empties it. The index gets it unless it has it already. */
static uint32_t define(struct definer *definer, enum op_definition_kind kind)
{
	struct op_buffer *record = &definer->record;
	typeof(definer->defined->of_kind[kind]) *is_defined = &definer->defined->of_kind[kind];
	uint32_t id = op_stack_table_id(definer->stacks, kind, record);

	while (is_defined->count <= id)
		op_vector_push(is_defined, false);
	if (!is_defined->items[id]) {
		is_defined->items[id] = true;
		op_buffer_put_varint(&definer->payloads[kind], id);
		op_buffer_put_bytes(&definer->payloads[kind], record->items, record->count);
	}
	record->count = 0;
	return id;
}

static uint32_t define_string(struct definer *definer, uint32_t id)
{
	op_buffer_put_string(&definer->record,
			     op_string_pool_text(&definer->map->window->strings, id));
	return define(definer, OP_DEFINE_STRING);
}

static uint32_t define_image(struct definer *definer, const struct op_image *image)
{
	struct op_buffer *record = &definer->record;

	op_buffer_put_varint(record, image->kind);
	op_buffer_put_varint(record, image->id.kind);
	op_buffer_put_bytes(record, image->id.bytes, image->id.size);
	op_buffer_put_string(record, image->path);
	op_buffer_put_string(record, image->problem);
	return define(definer, OP_DEFINE_IMAGE);
}

/* A set refers only to earlier ones, so the map has their stored ids by now. */
static uint32_t define_attributes(struct definer *definer, size_t id)
{
	const struct op_id_map *map = definer->map;

	op_attributes_renumber(op_attribute_pool_get(&map->window->attribute_sets, id),
			       map->attribute_sets.items, &definer->record);
	return define(definer, OP_DEFINE_ATTRIBUTES);
}

static uint32_t define_context(struct definer *definer, const struct op_context *context)
{
	uint32_t application = define_string(definer, context->application);
	uint32_t comm = define_string(definer, context->comm);
	uint32_t cgroup = define_string(definer, context->cgroup);
	struct op_buffer *record = &definer->record;

	op_buffer_put_varint(record, application);
	op_buffer_put_varint(record, comm);
	op_buffer_put_varint(record, cgroup);
	op_buffer_put_varint(record, context->flags);
	op_buffer_put_signed(record, context->tgid);
	op_buffer_put_signed(record, context->tid);
	op_buffer_put_signed(record, context->cpu);
	op_buffer_put_varint(record, definer->map->attribute_sets.items[context->attributes]);
	return define(definer, OP_DEFINE_CONTEXT);
}

void op_define_ids(struct op_defined_ids *defined, struct op_stack_table *stacks,
		   struct op_id_map *map, struct op_buffer *blocks)
{
	struct definer definer = { defined, stacks, .map = map };
	const struct op_window *window = map->window;

	map->images.count = 0;
	op_each (image, &window->images)
		op_vector_push(&map->images, define_image(&definer, image));

	map->attribute_sets.count = 0;
	op_vector_push(&map->attribute_sets, OP_NO_ATTRIBUTES);
	for (size_t id = 1; id <= window->attribute_sets.table.count; id++)
		op_vector_push(&map->attribute_sets, define_attributes(&definer, id));

	map->contexts.count = 0;
	op_each (item, &window->contexts)
		op_vector_push(&map->contexts, define_context(&definer, &item->key));

	for (size_t kind = 0; kind < OP_DEFINITION_KINDS; kind++) {
		if (definer.payloads[kind].count)
			op_put_block(blocks, block_types[kind], &definer.payloads[kind]);
		op_buffer_deinit(&definer.payloads[kind]);
	}
	op_buffer_deinit(&definer.record);
}
