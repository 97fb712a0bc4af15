#include "daemon/import/origin.h"

#include <sys/utsname.h>

#include "daemon/host/live/locate.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

/* perf's clock is the scheduler's, which drifts from CLOCK_MONOTONIC. */
#define CLOCK_DRIFT OP_MINUTE

char *op_origin_cached_path(const struct op_origin_of_recording *origin,
			    const struct op_image_id *id, const char *name)
{
	struct op_image_id_text hex = op_image_id_show(id);
	auto_free char *entry =
		op_format("%s/.build-id/%.2s/%s", origin->search->cache, hex.text, hex.text + 2);
	struct stat status;

	/* Before perf 4.8, the cache entry was the file itself and not a directory. */
	if (stat(entry, &status) == 0 && S_ISREG(status.st_mode))
		return op_take(&entry);
	return op_format("%s/%s", entry, name);
}

/* KASLR moves the kernel at each boot. If either address is hidden, assume that they match. */
static bool has_our_kernel_address(const struct op_perf_beginning *beginning)
{
	uint64_t ours = beginning->kernel_symbol ?
				op_kallsyms_address_in(OP_KALLSYMS_PATH, beginning->kernel_symbol) :
				0;

	return !ours || !beginning->kernel_address || ours == beginning->kernel_address;
}

static bool may_be_this_boot(const struct op_origin_of_recording *origin)
{
	const struct op_perf_description *description = &origin->source->description;
	struct op_image_id running = op_kernel_id("");
	struct utsname system = { 0 };

	uname(&system);
	return strcmp(description->host ?: "", system.nodename) == 0 &&
	       strcmp(description->kernel_release ?: "", system.release) == 0 &&
	       (origin->kernel_id.kind == OP_ID_NONE ||
		op_image_id_equal(&origin->kernel_id, &running)) &&
	       has_our_kernel_address(&origin->source->beginning);
}

/* Returns when the recording began if its clock is this boot's, and 0 if it cannot be. */
static uint64_t start_in_this_boot(const struct op_file_source *source, uint64_t modified_ns)
{
	uint64_t uptime = op_clock_ns(CLOCK_MONOTONIC);
	uint64_t booted = op_clock_ns(CLOCK_REALTIME) - op_clock_ns(CLOCK_BOOTTIME);
	uint64_t start =
		op_clock_ns(CLOCK_REALTIME) - (uptime - OP_MIN(uptime, source->first_time));

	if (source->first_time > uptime + CLOCK_DRIFT || (modified_ns && modified_ns < booted))
		return 0;
	return OP_MIN(start, modified_ns ?: UINT64_MAX);
}

/* If perf did not record the time of day, take the file's mtime as the end of the recording. */
static void find_time(struct op_origin_of_recording *origin, uint64_t modified_ns)
{
	const struct op_file_source *source = origin->source;
	const struct op_perf_description *description = &source->description;
	uint64_t in_this_boot =
		may_be_this_boot(origin) ? start_in_this_boot(source, modified_ns) : 0;
	uint64_t length = description->last_sample_time -
			  OP_MIN(description->last_sample_time, source->first_time);
	uint64_t by_reference =
		description->reference_wall_ns + (source->first_time - description->reference_time);

	origin->is_this_boot = in_this_boot;
	if (description->reference_wall_ns && by_reference < INT64_MAX / 2)
		origin->first_wall_ns = by_reference;
	else if (length && length < modified_ns)
		origin->first_wall_ns = OP_MIN(modified_ns - length, in_this_boot ?: UINT64_MAX);
	else
		origin->first_wall_ns = in_this_boot ?: modified_ns ?: op_clock_ns(CLOCK_REALTIME);
}

static void find_kallsyms(struct op_origin_of_recording *origin)
{
	struct op_image_id running = op_kernel_id("");

	if (origin->kernel_id.kind == OP_ID_NONE && origin->is_this_boot)
		origin->kernel_id = running;
	if (origin->kernel_id.kind == OP_ID_NONE)
		return;

	auto_free char *cached = op_origin_cached_path(origin, &origin->kernel_id, "kallsyms");

	if (op_image_id_equal(&origin->kernel_id, &running) &&
	    op_kallsyms_address_in(OP_KALLSYMS_PATH, "_stext"))
		origin->kallsyms = op_strdup(OP_KALLSYMS_PATH);
	else if (op_kallsyms_address_in(cached, "_stext"))
		origin->kallsyms = op_take(&cached);
}

void op_origin_init(struct op_origin_of_recording *origin, const struct op_file_source *source,
		    const struct op_file_search *search, uint64_t modified_ns)
{
	*origin = (struct op_origin_of_recording){ source, search,
						   .kernel_id = source->beginning.kernel_id };
	if (origin->kernel_id.kind == OP_ID_NONE)
		origin->kernel_id = op_perf_build_id_of(&source->description, OP_PERF_KERNEL_NAME);
	find_time(origin, modified_ns);
	find_kallsyms(origin);
	op_each (directory, &search->image_path) {
		auto_words struct op_words paths = { 0 };

		op_list_tree(*directory, &paths);
		op_each (path, &paths)
			op_vector_push(&origin->listing, op_format("%s/%s", *directory, *path));
	}
}

void op_origin_deinit(struct op_origin_of_recording *origin)
{
	op_words_deinit(&origin->listing);
	free(origin->kallsyms);
}

/* Try the original path first, since the debug file is looked for relative to it. */
static int open_by_build_id(const struct op_origin_of_recording *origin,
			    const struct op_seen_file *file, struct op_error *err)
{
	const char *path = file->mapping.path;
	auto_words struct op_words candidates = { 0 };

	op_words_add(&candidates, path);
	if (origin->search->root)
		op_vector_push(&candidates, op_format("%s%s", origin->search->root, path));
	op_each (listed, &origin->listing) {
		if (strcmp(op_base_name(*listed), op_base_name(path)) == 0)
			op_words_add(&candidates, *listed);
	}
	op_vector_push(&candidates, op_origin_cached_path(origin, &file->mapping.build_id, "elf"));
	op_each (candidate, &candidates) {
		auto_close int fd = op_open_regular(AT_FDCWD, *candidate, 0, NULL);

		if (fd >= 0 && op_seen_file_is_unchanged(file, fd))
			return op_take_fd(&fd);
	}
	return op_fail(err, "this build of it was not found by opimport");
}

int op_origin_open_file(const struct op_origin_of_recording *origin,
			const struct op_seen_file *file, struct op_error *err)
{
	/* No process has this id, so only the path itself is tried. */
	const struct op_image_user nobody = { -1, -1, -1, 0, 0 };

	if (file->mapping.build_id.kind != OP_ID_NONE)
		return open_by_build_id(origin, file, err);
	if (origin->is_this_boot && file->mapping.inode)
		return op_locate_file("", file, &nobody, err);
	return op_fail(err,
		       "perf kept no build-id for it; record with --buildid-all or --buildid-mmap");
}
