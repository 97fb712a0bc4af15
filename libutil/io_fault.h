/*
 * A sticky record of the first failure to open or read that says nothing about the file: no
 * descriptor was free, or the device failed. A report tries many paths and goes on without those
 * that fail, so it asks here, as one asks ferror, before it calls anything missing or finished.
 */
#ifndef LIBUTIL_IO_FAULT_H
#define LIBUTIL_IO_FAULT_H

#include "libutil/error.h"

/* Nothing is recorded before this call. It suits programs that do one job and exit. */
void op_watch_io_faults(void);

/*
 * Passes on the result of a system call, having recorded errno if that is such a fault. path is
 * relative to fd, or NULL for fd itself. The functions of file.h do this themselves.
 */
int op_note_io(int result, int fd, const char *path);

/* For libraries that open files and hide why they failed: records it if no descriptor is free. */
void op_note_if_out_of_descriptors(const char *purpose);

/* Fails with the recorded fault and its remedy. If there is none, err stays as it is. */
int op_check_io_faults(struct op_error *err);

/* Logs why a program has failed: the recorded fault, which is the cause of whatever followed. */
void op_log_failure(const struct op_error *err);

#endif
