/* The vendors' full lists of events, from libpfm4. Without that library they are empty. */
#ifndef LIBOP_EVENT_LIBPFM_H
#define LIBOP_EVENT_LIBPFM_H

#include "libop/event/description.h"
#include "libop/event/encoding.h"

/*
 * Adds a core's events, with those of their unit masks that can be encoded. pmu is libpfm's name
 * for the core, or NULL for the one that it detects.
 */
void op_libpfm_list(const char *pmu, struct op_string_pool *strings,
		    struct op_descriptions *events);

/* Whether libpfm4 detects that PMU on this machine. */
bool op_libpfm_detects(const char *pmu);

/* Takes PMU::NAME[:MASK...][:MODIFIER...], for any PMU. Sets the type and the configs. */
int op_libpfm_encode(const char *text, struct op_encoding *encoding, struct op_error *err);

#endif
