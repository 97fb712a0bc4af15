/* Copies what a record borrows from its source, so that it can outlive the call of its handler. */
#ifndef DAEMON_COLLECT_RECORD_COPY_H
#define DAEMON_COLLECT_RECORD_COPY_H

#include "daemon/source/record.h"

/* How much room op_record_move_borrowed needs. */
size_t op_record_borrowed_words(const struct op_record *record);

/* Copies the borrowed things to destination, and makes the record point there. */
void op_record_move_borrowed(struct op_record *record, uint64_t *destination);

#endif
