/* Where and when a perf recording was made, and where its binaries may be found now. */
#ifndef DAEMON_IMPORT_ORIGIN_H
#define DAEMON_IMPORT_ORIGIN_H

#include "daemon/source/perf_data/file_source.h"

struct op_file_search {
	char *cache; /* perf's build-id cache */
	char *root; /* or NULL */
	struct op_words image_path;
};

struct op_origin_of_recording {
	const struct op_file_source *source;
	const struct op_file_search *search;
	struct op_words listing; /* of the files below the image path */

	/* Inodes and module addresses identify files only within the boot that was recorded. */
	bool is_this_boot;

	uint64_t first_wall_ns; /* the source's first time, since the epoch */
	struct op_image_id kernel_id;
	char *kallsyms; /* the path of that kernel's symbol list, or NULL */
};

/* modified_ns is the modification time of the recording's file, or 0 for a pipe. */
void op_origin_init(struct op_origin_of_recording *origin, const struct op_file_source *source,
		    const struct op_file_search *search, uint64_t modified_ns);
void op_origin_deinit(struct op_origin_of_recording *origin);

/* name is "elf", "vdso" or "kallsyms". The caller frees the path, which need not exist. */
char *op_origin_cached_path(const struct op_origin_of_recording *origin,
			    const struct op_image_id *id, const char *name);

/* Opens the file, but only if it is the same build that was mapped. Returns -1 otherwise. */
int op_origin_open_file(const struct op_origin_of_recording *origin,
			const struct op_seen_file *file, struct op_error *err);

#endif
