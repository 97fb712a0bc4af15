#include "daemon/store/sampled_file.h"

#include "libop/image/dwarf/debug_file.h"
#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/file_id.h"
#include "libutil/errand.h"
#include "libutil/file.h"
#include "libutil/log.h"
#include "libutil/units.h"

struct op_sampled_file *op_sampled_file_create(const struct op_host *host,
					       struct op_live_image *image,
					       const struct op_image_user *user)
{
	struct op_sampled_file *file = op_new(struct op_sampled_file);

	file->host = host;
	file->image = op_live_image_hold(image);
	file->user = *user;
	file->binary.fd = file->debug.fd = file->copy_fd = -1;
	return file;
}

static void close_part(struct op_elf_part *part)
{
	elf_end(part->elf);
	op_close(&part->fd);
	*part = (struct op_elf_part){ .fd = -1 };
}

static void close_step(void *job)
{
	struct op_sampled_file *file = job;

	close_part(&file->binary);
	close_part(&file->debug);
}

static void destroy(void *job)
{
	struct op_sampled_file *file = job;

	close_step(file);
	op_close(&file->copy_fd);
	op_symtab_deinit(&file->symtab);
	op_live_image_release(file->image);
	free(file);
}

static int take_step(struct op_sampled_file **file, void (*step)(void *), struct op_error *err)
{
	struct op_errand errand = {
		.run = step, .destroy = destroy, .job = *file, .path = (*file)->image->path
	};

	(*file)->result = 0;
	if (op_errand_run(&errand, err) < 0) {
		*file = NULL;
		return -1;
	}
	if ((*file)->result < 0)
		*err = (*file)->err;
	return (*file)->result;
}

void op_sampled_file_close(struct op_sampled_file **file)
{
	struct op_error ignored;

	if (*file && (*file)->binary.fd >= 0)
		take_step(file, close_step, &ignored);
	if (*file)
		destroy(op_take(file));
}

static bool stamp_file(int fd, struct op_file_stamp *stamp)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	*stamp = (struct op_file_stamp){ status.st_dev, status.st_ino, (uint64_t)status.st_size,
					 op_timespec_ns(status.st_ctim) };
	return true;
}

static void open_step(void *job)
{
	struct op_sampled_file *file = job;

	file->binary.fd = op_live_image_open(file->image, file->host, &file->user, &file->err);
	if (file->binary.fd < 0)
		file->result = -1;
	else if (!stamp_file(file->binary.fd, &file->binary.stamp))
		file->result = op_fail_os(&file->err, errno, "it could not be read");
}

int op_sampled_file_open(struct op_sampled_file **file, struct op_error *err)
{
	return take_step(file, open_step, err);
}

/* Whether it is in one of the system's directories, and on the host rather than in a container. */
static bool is_packaged_binary(const struct op_sampled_file *file)
{
	static const char *const directories[] = { "/usr/",   "/lib/", "/lib32/",
						   "/lib64/", "/bin/", "/sbin/" };
	const char *path = file->image->path;
	auto_free char *root = file->host->root_directory(file->host, 0);
	auto_free char *on_host = op_format("%s%s", root, path);
	struct stat status;

	for (size_t i = 0; i < OP_COUNT_OF(directories); i++) {
		if (op_after_prefix(path, directories[i]) && !op_after_prefix(path, "/usr/local/"))
			return stat(on_host, &status) == 0 &&
			       status.st_dev == file->binary.stamp.device &&
			       status.st_ino == file->binary.stamp.inode;
	}
	return false;
}

static int describe_part(struct op_elf_part *part, struct op_error *err)
{
	if (!part->elf && !(part->elf = op_elf_open(part->fd, err)))
		return -1;
	part->fingerprint = op_elf_fingerprint(part->elf);
	part->has_dwarf = op_elf_has_dwarf(part->elf);
	return 0;
}

/* Looks on the host first, and then under the process's own root directory. */
static void find_debug_file(struct op_sampled_file *file)
{
	struct op_debug_link link = op_debug_link_of(&file->id, file->binary.elf);
	auto_free char *root = file->host->root_directory(file->host, 0);
	auto_free char *own_root = file->host->root_directory(file->host, file->user.tid);
	auto_words struct op_words paths = { 0 };
	struct op_elf_part *debug = &file->debug;
	struct op_error ignored;

	op_debug_file_candidates(&link, root, file->image->path, &paths);
	op_debug_file_candidates(&link, own_root, file->image->path, &paths);
	op_each (path, &paths) {
		debug->fd = op_open_regular(AT_FDCWD, *path, 0, NULL);
		debug->is_packaged = op_after_prefix(*path + strlen(root), "/usr/lib/debug/");
		if (debug->fd >= 0 && op_is_debug_file(&link, debug->fd) &&
		    stamp_file(debug->fd, &debug->stamp) && describe_part(debug, &ignored) == 0)
			return;
		close_part(debug);
	}
}

static void identify_step(void *job)
{
	struct op_sampled_file *file = job;
	int fd = file->binary.fd;

	file->result = describe_part(&file->binary, &file->err);
	if (file->result < 0)
		return;
	if ((file->by_content ? op_image_id_of_content(fd, &file->id) :
				op_image_id_of_file(fd, &file->id)) < 0) {
		file->result = op_fail_os(&file->err, errno,
					  "it has no build-id of its own, and cannot be hashed");
		return;
	}
	file->binary.is_packaged = is_packaged_binary(file);
	close_part(&file->debug);
	if (!file->binary.has_dwarf)
		find_debug_file(file);
}

int op_sampled_file_identify(struct op_sampled_file **file, bool by_content, struct op_error *err)
{
	(*file)->by_content = by_content;
	return take_step(file, identify_step, err);
}

/* Whether it was written to while we read it. Removing it changes the stamp too, but no byte. */
static bool was_rewritten(const struct op_sampled_file *file)
{
	const struct op_elf_part *binary = &file->binary;
	struct op_file_stamp after = { 0 };
	struct op_image_id id_now;

	if (stamp_file(binary->fd, &after) && memcmp(&binary->stamp, &after, sizeof(after)) == 0)
		return false;
	return after.size != binary->stamp.size ||
	       op_image_id_like(binary->fd, &file->id, &id_now) < 0 ||
	       !op_image_id_equal(&file->id, &id_now);
}

static void read_symbols_step(void *job)
{
	struct op_sampled_file *file = job;
	const struct op_elf_part *debug = &file->debug;

	op_symtab_deinit(&file->symtab);
	file->result =
		op_elf_read_symbols(file->binary.elf, file->binary.fd, &file->symtab, &file->err);
	if (file->result < 0)
		return;
	if (file->with_debug_file && debug->elf &&
	    op_elf_symbol_source(debug->elf) > op_elf_symbol_source(file->binary.elf) &&
	    op_elf_improve_symbols(debug->elf, debug->fd, file->binary.fd, &file->symtab,
				   &file->err) < 0)
		op_debug("the debug file of %s is of no use: %s", file->image->path,
			 file->err.message);
	if (was_rewritten(file)) {
		file->id = file->image->seen.mapping.build_id;
		file->result = op_fail_as(&file->err, OP_ERROR_DAMAGED,
					  "it was rewritten while it was being read");
	}
}

int op_sampled_file_read_symbols(struct op_sampled_file **file, bool with_debug_file,
				 struct op_error *err)
{
	(*file)->with_debug_file = with_debug_file;
	return take_step(file, read_symbols_step, err);
}

static void copy_step(void *job)
{
	struct op_sampled_file *file = job;
	int fd = file->copied->fd;
	struct stat before;
	struct stat after;

	if (fstat(fd, &before) < 0 ||
	    op_copy_file(fd, file->copy_fd, file->copied->stamp.size) < 0 || fstat(fd, &after) < 0)
		file->result = op_fail_os(&file->err, errno, "cannot keep a copy of it");
	else if ((uint64_t)after.st_size != file->copied->stamp.size ||
		 op_timespec_ns(before.st_mtim) != op_timespec_ns(after.st_mtim))
		file->result = op_fail(&file->err, "it was rewritten while it was being copied");
	op_close(&file->copy_fd);
}

int op_sampled_file_copy(struct op_sampled_file **file, const struct op_elf_part *part, int to_fd,
			 struct op_error *err)
{
	(*file)->copied = part;
	(*file)->copy_fd = fcntl(to_fd, F_DUPFD_CLOEXEC, 0);
	if ((*file)->copy_fd < 0)
		return op_fail_os(err, errno, "cannot keep a copy of it");
	return take_step(file, copy_step, err);
}
