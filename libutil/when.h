/* Points in time, as people type them. */
#ifndef LIBUTIL_WHEN_H
#define LIBUTIL_WHEN_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/error.h"

/*
 * "10m" or "2h ago"; "02:00" or "2am", at its latest occurrence; "yesterday 14:30"; "2031-05-17",
 * with or without a time and a zone; "@1700000000"; "now". Without a zone, it is local time.
 *
 * If a clock time alone would be before not_before, it is the next one instead.
 */
int op_parse_when(const char *text, uint64_t now_ns, uint64_t not_before_ns, uint64_t *ns,
		  struct op_error *err);

#endif
