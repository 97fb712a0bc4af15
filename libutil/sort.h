/* A radix sort, for the large arrays on which qsort's calls of a comparison cost too much. */
#ifndef LIBUTIL_SORT_H
#define LIBUTIL_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Sorts a vector by a uint64_t field. Items with equal fields keep their order. */
#define op_vector_sort_by(vector, field)                                                      \
	do {                                                                                  \
		_Static_assert(sizeof((vector)->items->field) == sizeof(uint64_t), #field);   \
		op_sort_by_number((vector)->items, (vector)->count, sizeof(*(vector)->items), \
				  offsetof(typeof(*(vector)->items), field));                 \
	} while (0)

void op_sort_by_number(void *items, size_t count, size_t item_size, size_t key_offset);

#endif
