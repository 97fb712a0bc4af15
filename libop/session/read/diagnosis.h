/* Explains lost samples and empty recordings. The collector and the reports share this text. */
#ifndef LIBOP_SESSION_READ_DIAGNOSIS_H
#define LIBOP_SESSION_READ_DIAGNOSIS_H

#include "libop/event/event.h"
#include "libop/session/format/window.h"
#include "libutil/text.h"

/* Adds a sentence, with its remedy, for each kind of loss in the ledger. */
void op_describe_losses(const struct op_ledger *ledger, struct op_words *sentences);

/* command_cpu_ns is 0 if unknown. The caller frees the result. */
char *op_explain_no_samples(const struct op_event_list *events, uint64_t elapsed_ns,
			    uint64_t command_cpu_ns, const struct op_ledger *ledger);

#endif
