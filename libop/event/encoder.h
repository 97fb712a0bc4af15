/* Encodes an event of the catalogue as the perf_event_attr type and config for one kind of core. */
#ifndef LIBOP_EVENT_ENCODER_H
#define LIBOP_EVENT_ENCODER_H

#include "libop/event/catalogue.h"
#include "libop/event/mask_choice.h"

/* An encoding with no config yet. It borrows the PMU's list of CPUs. */
struct op_encoding op_encoding_on_pmu(const struct op_catalogue *catalogue,
				      const struct op_pmu *pmu);

int op_encode_listed(const struct op_catalogue *catalogue, const struct op_core_kind *kind,
		     const struct op_event_description *event, const struct op_mask_choice *choice,
		     struct op_encoding *encoding, struct op_error *err);

/* Whether an ARMv8 PMU lacks the event. It would accept the code and then count nothing. */
bool op_core_lacks(const struct op_core_kind *kind, const struct op_encoding *encoding);

#endif
