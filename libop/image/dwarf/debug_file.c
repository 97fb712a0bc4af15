#include "libop/image/dwarf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_CHECKSUMMED (2 * OP_GIB)

enum { CHUNK_SIZE = 64 * 1024 };

struct op_debug_link op_debug_link_of(const struct op_image_id *id, Elf *elf)
{
	struct op_debug_link link = { .id = *id };
	GElf_Word checksum = 0;
	const char *name = elf ? dwelf_elf_gnu_debuglink(elf, &checksum) : NULL;

	if (name && !strchr(name, '/'))
		snprintf(link.name, sizeof(link.name), "%s", name);
	link.checksum = checksum;
	return link;
}

void op_debug_file_candidates(const struct op_debug_link *link, const char *root, const char *path,
			      struct op_words *paths)
{
	struct op_image_id_text id = op_image_id_show(&link->id);
	auto_free char *directory = op_strndup(path, (size_t)(op_base_name(path) - path));

	if (link->id.kind == OP_ID_BUILD_ID)
		op_vector_push(paths, op_format("%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root,
						id.text, id.text + 2));
	if (!*link->name)
		return;
	op_vector_push(paths, op_format("%s%s.debug/%s", root, directory, link->name));
	op_vector_push(paths, op_format("%s" DEBUG_ROOT "%s%s", root, directory, link->name));
	if (strcmp(link->name, op_base_name(path)) != 0)
		op_vector_push(paths, op_format("%s%s%s", root, directory, link->name));
}

static bool has_checksum(int fd, uint32_t expected)
{
	auto_free uint8_t *chunk = op_alloc(CHUNK_SIZE, 1);
	uLong checksum = 0;
	ssize_t got = -1;

	for (uint64_t at = 0;
	     at < MAX_CHECKSUMMED && (got = pread(fd, chunk, CHUNK_SIZE, (off_t)at)) > 0;
	     at += (uint64_t)got)
		checksum = crc32(checksum, chunk, (uInt)got);
	return got == 0 && checksum == expected;
}

bool op_is_debug_file(const struct op_debug_link *link, int fd)
{
	if (link->id.kind != OP_ID_BUILD_ID)
		return *link->name && has_checksum(fd, link->checksum);

	struct op_image_id id = op_elf_build_id_of_fd(fd);

	return op_image_id_equal(&id, &link->id);
}

int op_open_shared_debug_file(int fd, const char *name, const struct op_image_id *id)
{
	auto_free char *own_link = op_format("/proc/self/fd/%d", fd);
	auto_free char *tree = realpath(own_link, NULL) ?: op_strdup("/");
	struct op_debug_link link = op_debug_link_of(id, NULL);
	auto_words struct op_words paths = { 0 };

	for (char *slash; (slash = strrchr(tree, '/'));) {
		*slash = '\0';
		if (*name == '/' || !paths.count)
			op_vector_push(&paths, op_format("%s/%s", tree, name));
		op_debug_file_candidates(&link, tree, "", &paths);
	}
	op_each (path, &paths) {
		auto_close int found = op_open_regular(AT_FDCWD, *path, 0, NULL);

		if (found >= 0 && op_is_debug_file(&link, found))
			return op_take_fd(&found);
	}
	return -1;
}
