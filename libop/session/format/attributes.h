/*
 * Attribute sets: lists of keys with values, which describe threads, processes, script frames and
 * runs. Each value says what type it has, so a set can be copied without knowing its keys. That is
 * why a new key needs no change to the format, to merging or to oparchive.
 */
#ifndef LIBOP_SESSION_FORMAT_ATTRIBUTES_H
#define LIBOP_SESSION_FORMAT_ATTRIBUTES_H

#include "libop/session/format/thread_state.h"
#include "libutil/buffer.h"
#include "libutil/cursor.h"
#include "libutil/hash.h"
#include "libutil/table.h"

/* The numbers of the enums in this file are stored in sessions. */
enum op_attribute_key {
	/* Of a context. */
	OP_KEY_THREAD_NAME = 1, /* text; no tool writes it yet */
	OP_KEY_THREAD_STATE = 2, /* number: an op_thread_state */
	OP_KEY_WAIT_REASON = 3, /* text, such as "lock" */
	OP_KEY_LABEL = 4, /* text, as NAME=VALUE; no tool writes it yet */
	OP_KEY_PROCESS = 5, /* set */

	/* Of a process. */
	OP_KEY_PID = 6, /* number */
	OP_KEY_START_TIME = 7, /* number: it tells apart processes that had the same pid */
	OP_KEY_PARENT = 8, /* set: another process */
	OP_KEY_ARGUMENT = 9, /* text; one for each argument, from argv[0] */
	OP_KEY_PROCESS_NAME = 14, /* text: its command name */
	OP_KEY_IS_FORK = 15, /* number: 1 if it has not called exec since its fork */

	/* Of a script frame. */
	OP_KEY_LANGUAGE = 10, /* text */
	OP_KEY_FUNCTION = 11, /* text */
	OP_KEY_FILE = 12, /* text */
	OP_KEY_LINE = 13, /* number */
	OP_KEY_FIRST_LINE = 16, /* number: that of its function */
};

enum op_value_type { OP_VALUE_NUMBER = 0, OP_VALUE_TEXT = 1, OP_VALUE_SET = 2, OP_VALUE_TYPES };

/* The id of the empty set, in every window and segment. */
enum { OP_NO_ATTRIBUTES = 0 };

struct op_attribute {
	uint32_t key; /* it may be one that this version does not know */
	enum op_value_type type;
	uint64_t number; /* the number or the id of the set; 0 for a text */
	const char *text; /* points into the set; "" for the other types */
};

/* These append one attribute to an encoded set. A set can refer only to one added before it. */
void op_attributes_put_number(struct op_buffer *set, uint32_t key, uint64_t number);
void op_attributes_put_text(struct op_buffer *set, uint32_t key, const char *text);
void op_attributes_put_set(struct op_buffer *set, uint32_t key, uint32_t id);

/* Takes the next attribute from a set. Returns false at its end. */
bool op_attributes_next(struct op_cursor *set, struct op_attribute *attribute);

/* The first attribute with this key and type. If there is none, the result's key is 0. */
struct op_attribute op_attributes_find(struct op_cursor set, uint32_t key, enum op_value_type type);

/* Whether a set is well formed, and refers only to sets whose ids are below id_limit. */
bool op_attributes_are_valid(struct op_cursor set, uint32_t id_limit);

/* Replaces copy with the set, in which each reference to set N becomes one to new_ids[N]. */
void op_attributes_renumber(struct op_cursor set, const uint32_t *new_ids, struct op_buffer *copy);

struct op_pooled_attributes {
	struct op_digest key;
	struct op_buffer encoded;
};

/* Interned sets, numbered from 1. All zeros is an empty pool. */
struct op_attribute_pool {
	OP_TABLE(struct op_pooled_attributes) table;
};

/* Copies the set, unless the pool has one with the same attributes in the same order. */
uint32_t op_attribute_pool_add(struct op_attribute_pool *pool, const struct op_buffer *set);

/* Gives the empty set for an id that the pool does not have. */
struct op_cursor op_attribute_pool_get(const struct op_attribute_pool *pool, uint64_t id);
void op_attribute_pool_deinit(struct op_attribute_pool *pool);

#endif
