/* Interned strings, numbered from 0. All zeros is an empty pool. */
#ifndef LIBUTIL_STRING_POOL_H
#define LIBUTIL_STRING_POOL_H

#include "libutil/hash.h"
#include "libutil/table.h"

struct op_pooled_string {
	struct op_digest key;
	char *text;
};

struct op_string_pool {
	OP_TABLE(struct op_pooled_string) table;
};

uint32_t op_string_pool_add(struct op_string_pool *pool, const char *text);
bool op_string_pool_has(const struct op_string_pool *pool, const char *text);
void op_string_pool_deinit(struct op_string_pool *pool);

/* Valid until the pool is deinitialised. */
static inline const char *op_string_pool_text(const struct op_string_pool *pool, uint32_t id)
{
	return pool->table.items[id].text;
}

/* The pool's own copy: equal strings give equal pointers. */
const char *op_string_pool_keep(struct op_string_pool *pool, const char *text);

#endif
