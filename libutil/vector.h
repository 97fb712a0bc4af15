/* Typed growable arrays. All zeros is an empty vector. Growing moves the items. */
#ifndef LIBUTIL_VECTOR_H
#define LIBUTIL_VECTOR_H

#include <stddef.h>
#include <string.h>

#include "libutil/memory.h"

#define OP_VECTOR_FIELDS(type) \
	type *items;           \
	size_t count;          \
	size_t capacity

#define OP_VECTOR(type)                 \
	struct {                        \
		OP_VECTOR_FIELDS(type); \
	}

#define op_vector_reserve(vector, wanted)                                                 \
	do {                                                                              \
		size_t wanted_ = (wanted);                                                \
		if (wanted_ > (vector)->capacity) {                                       \
			(vector)->capacity = OP_MAX(wanted_, 2 * (vector)->capacity + 4); \
			(vector)->items = op_resize((vector)->items, (vector)->capacity,  \
						    sizeof(*(vector)->items));            \
		}                                                                         \
	} while (0)

/* Appends a zeroed item and gives its address. */
#define op_vector_add(vector)                                                         \
	({                                                                            \
		op_vector_reserve(vector, (vector)->count + 1);                       \
		typeof((vector)->items) added_ = &(vector)->items[(vector)->count++]; \
		memset(added_, 0, sizeof(*added_));                                   \
		added_;                                                               \
	})

#define op_vector_push(vector, value)                           \
	do {                                                    \
		typeof(*(vector)->items) pushed_ = (value);     \
		op_vector_reserve(vector, (vector)->count + 1); \
		(vector)->items[(vector)->count++] = pushed_;   \
	} while (0)

#define op_vector_drop_first(vector, dropped)                                \
	do {                                                                 \
		size_t dropped_ = (dropped);                                 \
		(vector)->count -= dropped_;                                 \
		if (dropped_)                                                \
			memmove((vector)->items, (vector)->items + dropped_, \
				(vector)->count * sizeof(*(vector)->items)); \
	} while (0)

#define op_vector_sort(vector, compare)                                                   \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define op_vector_sort_with(vector, compare, context)                                       \
	do {                                                                                \
		if ((vector)->count > 1)                                                    \
			qsort_r((vector)->items, (vector)->count, sizeof(*(vector)->items), \
				compare, (void *)(context));                                \
	} while (0)

#define op_vector_deinit(vector)                      \
	do {                                          \
		free((vector)->items);                \
		memset(vector, 0, sizeof(*(vector))); \
	} while (0)

/* Visits a pointer to each item of a vector or a table. */
#define op_each(item, vector)                                  \
	for (typeof(*(vector)->items) *item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Binary search in a vector sorted by field: gives the number of items with field <= value. */
#define op_vector_count_up_to(vector, field, value)                    \
	({                                                             \
		size_t low_ = 0;                                       \
		size_t high_ = (vector)->count;                        \
		while (low_ < high_) {                                 \
			size_t middle_ = low_ + (high_ - low_) / 2;    \
			if ((vector)->items[middle_].field <= (value)) \
				low_ = middle_ + 1;                    \
			else                                           \
				high_ = middle_;                       \
		}                                                      \
		low_;                                                  \
	})

/* A scope guard for a vector whose items own nothing. */
#define auto_vector auto_free

#endif
