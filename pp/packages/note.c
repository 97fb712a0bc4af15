#include "pp/packages/note.h"

#include "libutil/text.h"

/* Older systems' elf.h lacks NT_FDO_PACKAGING_METADATA. */
#define PACKAGING_METADATA 0xcafe1a7e

enum { LONGEST_VALUE = 200 };

/* The note is a flat JSON object. No package's name or version needs an escape. */
static char *string_member(const char *json, const char *key)
{
	auto_free char *quoted_key = op_format("\"%s\"", key);
	const char *at = strstr(json, quoted_key);

	if (!at)
		return NULL;
	at += strlen(quoted_key);
	at += strspn(at, " :");
	if (*at++ != '"')
		return NULL;

	size_t length = strcspn(at, "\"\\");

	return length && length <= LONGEST_VALUE && at[length] == '"' ? op_strndup(at, length) :
									NULL;
}

bool op_read_package_note(Elf *elf, struct op_os_package *package)
{
	GElf_Shdr header;
	Elf_Data *data = op_elf_section_data(op_elf_section_named(elf, ".note.package", &header));
	GElf_Nhdr note;
	size_t owner_offset;
	size_t content_offset;

	if (!data || !gelf_getnote(data, 0, &note, &owner_offset, &content_offset) ||
	    note.n_type != PACKAGING_METADATA)
		return false;

	auto_free char *json = op_strndup((char *)data->d_buf + content_offset, note.n_descsz);

	package->name = string_member(json, "name");
	package->version = string_member(json, "version");
	return package->name && package->version;
}
