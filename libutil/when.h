/* Points in time, as people type them. */
#ifndef LIBUTIL_WHEN_H
#define LIBUTIL_WHEN_H

#include <stdbool.h>
#include <stdint.h>

#include "libutil/error.h"

/*
 * Parses "10m" or "2h ago"; "02:00" or "2am", meaning the most recent one; "yesterday 14:30";
 * "2031-05-17", with or without a time, which may have a zone; "@1700000000"; or "now". Without a
 * zone, it is local time.
 *
 * If a time of day without a date would fall before not_before_ns, the next day's is used.
 */
int op_parse_when(const char *text, uint64_t now_ns, uint64_t not_before_ns, uint64_t *ns,
		  struct op_error *err);

#endif
