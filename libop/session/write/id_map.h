/* Translates the ids of the window that is being written into those that the session stores. */
#ifndef LIBOP_SESSION_WRITE_ID_MAP_H
#define LIBOP_SESSION_WRITE_ID_MAP_H

#include "libop/session/format/window.h"

/* Each vector is indexed by the window's id. Nodes are indexed from OP_FIRST_NODE. */
struct op_id_map {
	const struct op_window *window;
	OP_VECTOR(uint32_t) images;
	OP_VECTOR(uint32_t) attribute_sets;
	OP_VECTOR(uint32_t) contexts;
	OP_VECTOR(uint32_t) nodes;
};

static inline uint32_t op_id_map_stack(const struct op_id_map *map, uint32_t id)
{
	return id < OP_FIRST_NODE ? id : map->nodes.items[id - OP_FIRST_NODE];
}

/* An offset stays as it is, except in a script image, where it is the id of an attribute set. */
static inline uint64_t op_id_map_offset(const struct op_id_map *map, uint32_t image,
					uint64_t offset)
{
	bool is_script_frame = offset < map->attribute_sets.count &&
			       map->window->images.items[image].kind == OP_IMAGE_SCRIPT;

	return is_script_frame ? map->attribute_sets.items[offset] : offset;
}

static inline struct op_entry_key op_id_map_key(const struct op_id_map *map,
						struct op_entry_key key)
{
	key.offset = op_id_map_offset(map, key.image, key.offset);
	key.image = map->images.items[key.image];
	key.context = map->contexts.items[key.context];
	key.caller = op_id_map_stack(map, key.caller);
	return key;
}

static inline void op_id_map_deinit(struct op_id_map *map)
{
	op_vector_deinit(&map->images);
	op_vector_deinit(&map->attribute_sets);
	op_vector_deinit(&map->contexts);
	op_vector_deinit(&map->nodes);
}

#endif
