/* This process's table of file descriptors. */
#ifndef LIBUTIL_DESCRIPTORS_H
#define LIBUTIL_DESCRIPTORS_H

#include <stddef.h>

/* Raises the soft limit on open files to the hard limit. */
void op_allow_many_descriptors(void);

/* Closes all other descriptors of this process. */
void op_close_all_but(const int *kept_fds, size_t count);

#endif
