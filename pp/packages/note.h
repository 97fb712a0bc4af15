/* Reads the ELF note .note.package, in which Fedora and others say what a file was built for. */
#ifndef PP_PACKAGES_NOTE_H
#define PP_PACKAGES_NOTE_H

#include "libop/image/elf/elf_file.h"
#include "pp/packages/package.h"

/* Fills in the package's name and version. Returns whether the file has both. */
bool op_read_package_note(Elf *elf, struct op_os_package *package);

#endif
