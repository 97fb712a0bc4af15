/*
 * Objects in V8's heap. A pointer to one has its lowest bit set, and a small integer (a Smi) is in
 * the upper half of its word. Objects move and die at any time, so the type of each is checked.
 */
#ifndef DAEMON_VM_V8_HEAP_H
#define DAEMON_VM_V8_HEAP_H

#include "daemon/vm/v8/layout.h"
#include "daemon/vm/vm.h"

enum { OP_V8_KNOWN_MAPS = 64, OP_V8_NO_TYPE = 0xffff };

struct op_v8_builtin_site {
	uint64_t key; /* a return address in V8's own file */
	bool is_interpreter;
	uint64_t noted_at;
};

/* What is known of one process. */
struct op_v8 {
	struct op_vm vm;

	/* The maps of V8's own kinds of object never move. */
	struct {
		uint64_t address;
		uint16_t type;
	} maps[OP_V8_KNOWN_MAPS];

	OP_TABLE(struct op_v8_builtin_site) builtin_sites;
	struct op_buffer bytecode_sizes;
};

static inline const struct op_v8_layout *op_v8_layout(const struct op_v8 *v8)
{
	return op_v8_layout_of(&v8->vm.runtime);
}

static inline bool op_v8_is_object(uint64_t value)
{
	return value % 8 == 1 && value > UINT16_MAX && !(value >> 47);
}

static inline bool op_v8_is_smi(uint64_t value)
{
	return !(uint32_t)value;
}

static inline int32_t op_v8_smi(uint64_t value)
{
	return (int32_t)(value >> 32);
}

static inline uint64_t op_v8_field_address(uint64_t object, uint64_t offset)
{
	return object - 1 + offset;
}

/* 0 if it cannot be read. */
static inline uint64_t op_v8_field(struct op_v8 *v8, uint64_t object, uint64_t offset)
{
	return op_v8_is_object(object) ?
		       op_vm_word(&v8->vm.memory, op_v8_field_address(object, offset)) :
		       0;
}

/* These two return OP_V8_NO_TYPE if the value is not a valid object. */
unsigned op_v8_type_in_map(struct op_v8 *v8, uint64_t map);
unsigned op_v8_type(struct op_v8 *v8, uint64_t object);

bool op_v8_is_string(struct op_v8 *v8, uint64_t object);

/* A weak reference comes back as a strong one. 0 past the end of the array. */
uint64_t op_v8_item(struct op_v8 *v8, uint64_t array, uint64_t index);

/* Appends the content of a byte array. */
bool op_v8_read_bytes(struct op_v8 *v8, uint64_t array, struct op_buffer *bytes);

/* Receives a string in pieces, as code units of one or two bytes. */
typedef void op_v8_text_handler(void *context, struct op_cursor units, size_t width);

/* Reads at most that many code units. False if the string cannot be read that far. */
bool op_v8_read_string(struct op_v8 *v8, uint64_t string, uint64_t limit,
		       op_v8_text_handler *handle, void *context);

/* Appends it in UTF-8, cut to the length of a name. */
bool op_v8_append_string(struct op_v8 *v8, uint64_t string, struct op_buffer *text);

#endif
