/*
 * Kernel modules. The kernel loads each section separately, so an address in a module is stored as
 * a section number in the high 32 bits and an offset in the low 32 bits.
 */
#ifndef LIBOP_IMAGE_ELF_MODULE_H
#define LIBOP_IMAGE_ELF_MODULE_H

#include <stdbool.h>
#include <stdint.h>

#define OP_MODULE_SUFFIX ".ko"

/* Returns a section's start address. Its number is 0 for .text, or else a CRC of its name. */
uint64_t op_module_section_start(const char *name);

/* Looks the module up in DIRECTORY/modules.dep, or returns NULL. The caller frees the result. */
char *op_module_installed_path(const char *directory, const char *module);

/*
 * Whether file_name belongs to module ("a_b.ko"). It may have "-" for "_", and a further suffix, as
 * compressed modules and debug files do.
 */
bool op_is_file_of_module(const char *file_name, const char *module);

#endif
