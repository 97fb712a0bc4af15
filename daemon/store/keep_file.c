#include "daemon/store/keep_file.h"

#include "libop/image/symtab_merge.h"
#include "libop/store/image_store.h"
#include "libutil/file.h"
#include "libutil/log.h"

enum { MAX_REMEMBERED_FILES = 8192, MAX_FINGERPRINTS = 16 };

struct job {
	const struct op_keep_env *env;
	struct op_live_image *image;
	struct op_sampled_file *file; /* NULL once an errand on the file has got stuck */
	struct op_symtab known; /* what the store has under the file's id */
};

static void job_deinit(struct job *job)
{
	op_sampled_file_close(&job->file);
	op_symtab_deinit(&job->known);
}

/* Whether the stored symbols already include those of this binary or debug file, if it exists. */
static bool is_known(const struct op_symtab *known, const struct op_elf_part *part)
{
	op_each (fingerprint, &known->fingerprints) {
		if (memcmp(fingerprint, &part->fingerprint, sizeof(*fingerprint)) == 0)
			return true;
	}
	return part->fd < 0;
}

static void add_fingerprint(struct op_symtab *symtab, const struct op_elf_part *part)
{
	if (!is_known(symtab, part) && symtab->fingerprints.count < MAX_FINGERPRINTS)
		op_vector_push(&symtab->fingerprints, part->fingerprint);
}

/* 1 if the store has symbols under the file's id, 0 if it has none that can be used, or -1. */
static int load_known(struct job *job, size_t count, struct op_error *err)
{
	op_symtab_deinit(&job->known);
	if (op_image_store_load_symbols(job->env->dir->images_fd, &job->file->id, NULL, count,
					&job->known, err) == 0)
		return 1;
	return op_outcome_of_failure(err) == OP_NOT_KEPT_YET ? -1 : 0;
}

/* 1 if the file contradicts what is known under its build-id, 0 if not, or -1. */
static int contradicts_known(struct job *job, struct op_error *err)
{
	if (job->file->id.kind != OP_ID_BUILD_ID || is_known(&job->known, &job->file->binary))
		return 0;
	if (op_sampled_file_read_symbols(&job->file, false, err) < 0)
		return -1;
	if (!op_symtabs_disagree(&job->known, &job->file->symtab))
		return 0;

	/* What is known may have come from its debug file, which can prefer other aliases. */
	if (op_sampled_file_read_symbols(&job->file, true, err) < 0)
		return -1;
	return op_symtabs_disagree(&job->known, &job->file->symtab);
}

static enum op_keep_outcome store_symbols(struct job *job, bool adds_to_known, struct op_error *err)
{
	const struct op_session_dir *dir = job->env->dir;

	if (op_sampled_file_read_symbols(&job->file, true, err) < 0)
		return op_outcome_of_failure(err);

	struct op_symtab *symtab = adds_to_known ? &job->known : &job->file->symtab;

	if (adds_to_known)
		op_symtab_add_missing(symtab, &job->file->symtab);
	add_fingerprint(symtab, &job->file->binary);
	add_fingerprint(symtab, &job->file->debug);
	op_debug("keeping %zu symbols of %s", symtab->ranges.count, job->image->path);
	if (op_image_store_keep_symbols(dir->images_fd, &job->file->id, symtab, &dir->ownership,
					job->env->drafts, err) < 0)
		return OP_NOT_KEPT_YET;
	return OP_KEPT;
}

/* What was kept of an earlier file with this id has to be in place before it can be consulted. */
static void commit_drafts_of_twin(const struct job *job)
{
	static const char *const suffixes[] = { OP_KEPT_SYMBOLS, OP_KEPT_BINARY,
						OP_KEPT_DEBUG_FILE };

	for (size_t i = 0; i < OP_COUNT_OF(suffixes); i++) {
		auto_free char *name = op_image_store_name(&job->file->id, suffixes[i]);

		if (op_draft_batch_has(job->env->drafts, name))
			op_draft_batch_commit(job->env->drafts);
	}
}

/* A file that contradicts another of its build-id is an image of its own, known by its hash. */
static enum op_keep_outcome keep_symbols(struct job *job, bool by_content, struct op_error *err)
{
	if (op_sampled_file_identify(&job->file, by_content, err) < 0)
		return op_outcome_of_failure(err);
	commit_drafts_of_twin(job);

	int has_symbols = load_known(job, 0, err);

	if (has_symbols > 0 && is_known(&job->known, &job->file->binary) &&
	    is_known(&job->known, &job->file->debug))
		return OP_KEPT;
	if (has_symbols > 0)
		has_symbols = load_known(job, OP_ALL_SYMBOLS, err);
	if (has_symbols < 0)
		return OP_NOT_KEPT_YET;

	int contradicts = has_symbols ? contradicts_known(job, err) : 0;

	if (contradicts < 0)
		return op_outcome_of_failure(err);
	if (!contradicts)
		return store_symbols(job, has_symbols, err);
	op_debug("%s differs from an earlier file with its build-id", job->image->path);
	return keep_symbols(job, true, err);
}

/* A copy that is there already is never replaced. */
static int keep_copy(struct job *job, const struct op_elf_part *part, const char *suffix,
		     struct op_error *err)
{
	const struct op_session_dir *dir = job->env->dir;
	auto_free char *name = op_image_store_name(&job->file->id, suffix);
	op_auto(op_draft_deinit) struct op_draft draft = { 0 };
	uint64_t size = part->stamp.size;

	if (size > OP_LARGEST_KEPT_FILE ||
	    op_image_store_has(dir->images_fd, &job->file->id, suffix))
		return 0;
	if (!job->env->make_room(job->env->context, size)) {
		op_debug("%s: no copy is kept, for --max-size", job->image->path);
		return 0;
	}
	if (op_draft_begin(&draft, dir->images_fd, &dir->ownership) < 0)
		return op_fail_os(err, errno, "cannot keep a copy of it");
	if (op_sampled_file_copy(&job->file, part, draft.fd, err) < 0)
		return -1;
	if (op_draft_batch_add(job->env->drafts, &draft, name) < 0)
		return op_fail_os(err, errno, "cannot keep a copy of it");
	op_image_store_count_space(op_space_for(size));
	return 0;
}

static bool kept_binary_lacks_dwarf(const struct job *job)
{
	auto_close int fd =
		op_image_store_open(job->env->dir->images_fd, &job->file->id, OP_KEPT_BINARY);
	struct op_error ignored;
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);

	return elf && !op_elf_has_dwarf(elf);
}

static int keep_copies(struct job *job, struct op_error *err)
{
	const struct op_elf_part *binary = &job->file->binary;
	const struct op_elf_part *debug = &job->file->debug;

	/* An unstripped twin of the kept binary serves as its debug file. */
	const char *suffix = binary->has_dwarf && kept_binary_lacks_dwarf(job) ?
				     OP_KEPT_DEBUG_FILE :
				     OP_KEPT_BINARY;

	if (!binary->is_packaged && keep_copy(job, binary, suffix, err) < 0)
		return -1;
	if (debug->fd >= 0 && !debug->is_packaged)
		return keep_copy(job, debug, OP_KEPT_DEBUG_FILE, err);
	return 0;
}

static enum op_keep_outcome keep(struct job *job, struct op_error *err)
{
	enum op_keep_outcome outcome = keep_symbols(job, false, err);

	/* The file was left to an errand that is stuck. */
	if (!job->file)
		return outcome;
	if (job->file->id.kind != OP_ID_NONE)
		job->image->stored.id = job->file->id;
	if (outcome != OP_KEPT || keep_copies(job, err) == 0)
		return outcome;

	/* Names do not depend on a copy, so failing to make one is no failure of the whole. */
	op_notify(job->env->notices, OP_NOTE, "%s: %s", job->image->path, err->message);
	return op_outcome_of_failure(err) == OP_NOT_KEPT_YET ? OP_KEPT_WITHOUT_COPY : OP_KEPT;
}

enum op_keep_outcome op_keep_file(const struct op_keep_env *env, struct op_kept_files *kept,
				  struct op_live_image *image, const struct op_image_user *user,
				  struct op_error *err)
{
	op_auto(job_deinit) struct job job = {
		.env = env,
		.image = image,
		.file = op_sampled_file_create(env->host, image, user),
	};

	if (op_sampled_file_open(&job.file, err) < 0)
		return op_outcome_of_failure(err) == OP_NOT_KEPT_YET ? OP_NOT_KEPT_YET :
								       OP_NOT_FOUND_YET;

	struct op_file_stamp stamp = job.file->binary.stamp;
	const struct op_kept_file *seen = op_table_find(&kept->table, &stamp);

	if (seen) {
		image->stored.id = seen->id;
		return OP_KEPT;
	}

	enum op_keep_outcome outcome = keep(&job, err);

	if (kept->table.count >= MAX_REMEMBERED_FILES)
		op_table_clear(&kept->table);
	if (outcome == OP_KEPT)
		op_table_get(&kept->table, &stamp)->id = image->stored.id;
	else if (outcome != OP_NEVER_KEPT && job.file)
		op_live_image_hold_file(image, job.file->binary.fd);
	return outcome;
}
