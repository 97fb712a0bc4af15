/* Text in XML. What XML cannot hold, such as control characters or invalid UTF-8, becomes \xNN. */
#ifndef LIBUTIL_XML_H
#define LIBUTIL_XML_H

#include <stdint.h>
#include <stdio.h>

/* Both write a space, and then NAME="VALUE". */
void op_xml_attribute(FILE *out, const char *name, const char *value);
void op_xml_number(FILE *out, const char *name, uint64_t value);

#endif
