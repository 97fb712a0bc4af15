#include "libop/session/format/attributes.h"

/* An attribute starts with a tag, which has the value's type in its low bits and the key above. */
enum { TYPE_BITS = 2, TYPE_MASK = (1 << TYPE_BITS) - 1 };

static void put_attribute(struct op_buffer *set, struct op_attribute attribute)
{
	op_buffer_put_varint(set, (uint64_t)attribute.key << TYPE_BITS | attribute.type);
	if (attribute.type == OP_VALUE_TEXT)
		op_buffer_put_string(set, attribute.text);
	else
		op_buffer_put_varint(set, attribute.number);
}

void op_attributes_put_number(struct op_buffer *set, uint32_t key, uint64_t number)
{
	put_attribute(set, (struct op_attribute){ key, OP_VALUE_NUMBER, .number = number });
}

void op_attributes_put_text(struct op_buffer *set, uint32_t key, const char *text)
{
	put_attribute(set, (struct op_attribute){ key, OP_VALUE_TEXT, .text = text });
}

void op_attributes_put_set(struct op_buffer *set, uint32_t key, uint32_t id)
{
	put_attribute(set, (struct op_attribute){ key, OP_VALUE_SET, .number = id });
}

bool op_attributes_next(struct op_cursor *set, struct op_attribute *attribute)
{
	if (!set->left)
		return false;

	uint32_t tag = op_cursor_below(set, UINT32_MAX);

	*attribute = (struct op_attribute){ tag >> TYPE_BITS, tag & TYPE_MASK, .text = "" };
	if (attribute->type >= OP_VALUE_TYPES)
		op_cursor_fail(set);
	else if (attribute->type == OP_VALUE_TEXT)
		attribute->text = op_cursor_string(set);
	else
		attribute->number = op_cursor_varint(set);
	return !set->failed;
}

struct op_attribute op_attributes_find(struct op_cursor set, uint32_t key, enum op_value_type type)
{
	struct op_attribute attribute;

	while (op_attributes_next(&set, &attribute)) {
		if (attribute.key == key && attribute.type == type)
			return attribute;
	}
	return (struct op_attribute){ .type = type, .text = "" };
}

bool op_attributes_are_valid(struct op_cursor set, uint32_t id_limit)
{
	struct op_attribute attribute;

	while (op_attributes_next(&set, &attribute)) {
		if (attribute.type == OP_VALUE_SET && attribute.number >= id_limit)
			return false;
	}
	return !set.failed;
}

void op_attributes_renumber(struct op_cursor set, const uint32_t *new_ids, struct op_buffer *copy)
{
	struct op_attribute attribute;

	copy->count = 0;
	while (op_attributes_next(&set, &attribute)) {
		if (attribute.type == OP_VALUE_SET)
			attribute.number = new_ids[attribute.number];
		put_attribute(copy, attribute);
	}
}

uint32_t op_attribute_pool_add(struct op_attribute_pool *pool, const struct op_buffer *set)
{
	if (!set->count)
		return OP_NO_ATTRIBUTES;

	struct op_digest digest = op_digest_bytes(set->items, set->count);
	struct op_pooled_attributes *item = op_table_get(&pool->table, &digest);

	if (!item->encoded.count)
		op_buffer_append(&item->encoded, set->items, set->count);
	return (uint32_t)(item - pool->table.items) + 1;
}

struct op_cursor op_attribute_pool_get(const struct op_attribute_pool *pool, uint64_t id)
{
	if (id == OP_NO_ATTRIBUTES || id > pool->table.count)
		return op_cursor_over(NULL, 0);

	const struct op_buffer *set = &pool->table.items[id - 1].encoded;

	return op_buffer_cursor(set);
}

void op_attribute_pool_deinit(struct op_attribute_pool *pool)
{
	op_each (item, &pool->table)
		op_buffer_deinit(&item->encoded);
	op_table_deinit(&pool->table);
}
