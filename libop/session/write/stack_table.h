/*
 * Writes a stack table, which holds the stacks of one or more consecutive segments. Each stack is
 * stored once, however many of their windows have it.
 */
#ifndef LIBOP_SESSION_WRITE_STACK_TABLE_H
#define LIBOP_SESSION_WRITE_STACK_TABLE_H

#include "libop/session/write/frame_set.h"
#include "libop/session/write/growing_file.h"
#include "libop/session/write/id_map.h"
#include "libop/session/write/recent_set.h"

/* What the index of a segment defines. */
enum op_definition_kind {
	OP_DEFINE_STRING,
	OP_DEFINE_IMAGE,
	OP_DEFINE_ATTRIBUTES,
	OP_DEFINE_CONTEXT,
	OP_DEFINITION_KINDS,
};

struct op_digest_item {
	struct op_digest key;
};

/* All zeros is no table. Its files are created when there is something to put in them. */
struct op_stack_table {
	uint32_t number;
	struct op_file_group files;
	struct op_growing_file node_file;
	struct op_growing_file leaf_file;
	bool has_new_file; /* the directory has yet to be synced */

	struct op_frame_set nodes;
	struct op_frame_set leaves;
	struct op_recent_set recent_entries; /* tells whether leaves would save space */

	/*
	 * Nodes and leaves refer to definitions, so those keep their ids for as long as the table
	 * lasts. Each segment's index repeats the definitions that its own windows use.
	 */
	OP_TABLE(struct op_digest_item) definitions[OP_DEFINITION_KINDS];
};

/* Borrows session_fd. The number is that of the first segment that will use the table. */
void op_stack_table_init(struct op_stack_table *table, int session_fd, uint32_t number,
			 const struct op_ownership *ownership);
void op_stack_table_deinit(struct op_stack_table *table);

/* Returns the id of an encoded definition. Equal ones have the same id. */
uint32_t op_stack_table_id(struct op_stack_table *table, enum op_definition_kind kind,
			   const struct op_buffer *definition);

/*
 * Writes the new nodes of the map's window, and fills in map->nodes. The map's images and attribute
 * sets must be filled in already. After a failure here or below, the table must not be used again.
 */
int op_stack_table_add_nodes(struct op_stack_table *table, struct op_id_map *map,
			     struct op_error *err);

/*
 * Takes the entries of that window, with the stored ids. Where it is likely to save space, replaces
 * an entry's key with the id of a leaf, and writes the leaves that are new.
 */
int op_stack_table_add_leaves(struct op_stack_table *table, struct op_entries *entries,
			      struct op_error *err);
int op_stack_table_sync(struct op_stack_table *table, struct op_error *err);

/*
 * Whether it is so large that a new one should begin. limit_factor multiplies the limit on nodes.
 */
bool op_stack_table_is_full(const struct op_stack_table *table, unsigned limit_factor);

/* These work on the files of any table in a session, whether it is being written or not. */
uint64_t op_stack_table_disk_space(int session_fd, uint32_t number);
void op_stack_table_remove(int session_fd, uint32_t number);

#endif
