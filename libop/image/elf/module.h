/*
 * Kernel modules. The kernel places each section by itself, so a place in a module is a section
 * and an offset: the section's number in the high 32 bits, the offset in the low ones.
 */
#ifndef LIBOP_IMAGE_ELF_MODULE_H
#define LIBOP_IMAGE_ELF_MODULE_H

#include <stdbool.h>
#include <stdint.h>

#define OP_MODULE_SUFFIX ".ko"

/* The place at which a section starts: 0 for .text, else made from its name alone. */
uint64_t op_module_section_start(const char *name);

/* By DIRECTORY/modules.dep; NULL if it is not listed. The caller frees the result. */
char *op_module_installed_path(const char *directory, const char *module);

/* Whether file_name is this module's ("a_b.ko"): packed, a debug file, or with "-" for "_". */
bool op_is_file_of_module(const char *file_name, const char *module);

#endif
