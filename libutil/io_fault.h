/*
 * Records the first I/O fault: a failure to open or read that says nothing about the file, such as
 * running out of descriptors or a device error. A report tries many optional paths and skips those
 * that fail. So it checks here, as with ferror(), before it says that a file is missing or that its
 * output is complete.
 */
#ifndef LIBUTIL_IO_FAULT_H
#define LIBUTIL_IO_FAULT_H

#include "libutil/error.h"

/* Nothing is recorded before this call. */
void op_watch_io_faults(void);

/*
 * Returns the result of a system call unchanged, after recording errno if it is an I/O fault. path
 * is relative to fd, or NULL for fd itself. file.h and directory.h call this themselves.
 */
int op_note_io(int result, int fd, const char *path);

/* openat, with op_note_io. */
int op_open_noting_faults(int dir_fd, const char *path, int flags);

/* Records a fault if no descriptor is free. Use it with libraries that hide why an open failed. */
void op_note_if_out_of_descriptors(const char *purpose);

/* Fails with the recorded fault and its remedy. If there is none, err stays as it is. */
int op_check_io_faults(struct op_error *err);

/* For a program that tries its job again. Returns whether there was a fault. */
bool op_forget_io_faults(void);

/* Logs why a program failed. A recorded fault is logged instead of err, as it is the root cause. */
void op_log_failure(const struct op_error *err);

#endif
