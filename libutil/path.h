/* Taking paths apart, and making them absolute. */
#ifndef LIBUTIL_PATH_H
#define LIBUTIL_PATH_H

/* The part after the last slash. */
const char *op_base_name(const char *path);

/* Resolves "." and ".." lexically, treating path as absolute. The caller frees the result. */
char *op_normal_path(const char *path);

/* The caller frees both results. op_absolute_path also works for a file that does not exist. */
char *op_absolute_path(const char *path);
char *op_program_directory(void);

/* The file that execvp will run, or the name itself if there is none. The caller frees it. */
char *op_find_program(const char *name);

#endif
