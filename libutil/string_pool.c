#include "libutil/string_pool.h"

uint32_t op_string_pool_add(struct op_string_pool *pool, const char *text)
{
	struct op_digest digest = op_digest_bytes(text, strlen(text));
	struct op_pooled_string *string = op_table_get(&pool->table, &digest);

	if (!string->text)
		string->text = op_strdup(text);
	return (uint32_t)(string - pool->table.items);
}

bool op_string_pool_has(const struct op_string_pool *pool, const char *text)
{
	struct op_digest digest = op_digest_bytes(text, strlen(text));

	return op_table_find(&pool->table, &digest);
}

const char *op_string_pool_keep(struct op_string_pool *pool, const char *text)
{
	return op_string_pool_text(pool, op_string_pool_add(pool, text));
}

void op_string_pool_deinit(struct op_string_pool *pool)
{
	op_each (string, &pool->table)
		free(string->text);
	op_table_deinit(&pool->table);
}
