#include "libop/odb/session.h"

#include "libop/image/kernel/kallsyms.h"
#include "libop/odb/description.h"
#include "libop/odb/name.h"
#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

#define NO_VMLINUX "/no-vmlinux"

enum { BAD_FILES_NAMED = 5 };

struct reader {
	struct op_odb_session *session;
	const char *path;
	op_odb_locator *locate;
	void *context;
	struct op_odb_layout layout;
	struct op_odb_describer describer;
	struct op_string_pool labels; /* an image's id is that of its label */
	size_t bad_files;
	struct op_error first_failure;
};

static void add_warning(struct op_run *run, char *text)
{
	op_vector_push(&run->notices, ((struct op_notice){ OP_WARNING, text }));
}

/* A module that user code calls is filed as if it were a file in the root directory. */
static void classify(struct op_odb_image *image, const struct op_odb_place *place, bool is_kernel)
{
	const char *name = op_base_name(place->label);
	bool may_be_module = name == place->label + 1 && !op_after_prefix(name, "vmlinu");

	if (place->form == OP_ODB_ANON)
		image->kind = OP_IMAGE_ANONYMOUS;
	else if (strcmp(place->label, NO_VMLINUX) == 0)
		image->kind = OP_IMAGE_OTHER_KERNEL_CODE;
	else if (strcmp(place->label, OP_KALLSYMS_PATH) == 0)
		image->kind = OP_IMAGE_KERNEL;
	else if (place->form == OP_ODB_KERN || (is_kernel && may_be_module))
		image->kind = OP_IMAGE_MODULE;
	else
		image->kind = OP_IMAGE_FILE;
	image->is_vmlinux = image->kind == OP_IMAGE_FILE && is_kernel;
}

static void locate(struct reader *reader, struct op_odb_image *image,
		   const struct op_odb_place *place)
{
	auto_free char *jit_file =
		place->jit_file ? op_format("%s/%s", reader->path, place->jit_file) : NULL;

	if (image->kind == OP_IMAGE_OTHER_KERNEL_CODE) {
		image->problem = op_strdup("OProfile recorded the kernel without its symbols");
	} else if (!jit_file) {
		reader->locate(reader->context, image);
	} else if (access(jit_file, F_OK) == 0) {
		image->id = op_image_id_of_bytes(jit_file, strlen(jit_file));
		image->located = op_take(&jit_file);
	} else {
		image->problem = op_strdup("OProfile kept no names for this memory");
	}
}

/* Sample files come before those of arcs, so the time is known for an image that has samples. */
static uint32_t intern_image(struct reader *reader, const struct op_odb_place *place,
			     bool is_kernel, uint64_t mtime)
{
	struct op_odb_session *session = reader->session;
	uint32_t id = op_string_pool_add(&reader->labels, place->label);

	if (id < session->images.count) {
		struct op_odb_image *known = &session->images.items[id];

		if (mtime && known->mtime && mtime != known->mtime && !known->caution)
			known->caution =
				op_format("%s changed while it was recorded, so some of its "
					  "names may be wrong",
					  known->path);
		return id;
	}

	struct op_odb_image *image = op_vector_add(&session->images);

	image->path = op_string_pool_keep(&session->window.strings, place->label);
	image->mtime = mtime;
	image->recorded_at = session->run.end_ns;
	classify(image, place, is_kernel);
	locate(reader, image, place);

	bool has_jit_file = image->kind == OP_IMAGE_ANONYMOUS && image->located;
	struct op_image stored = { image->kind, image->id,
				   has_jit_file ? op_base_name(image->located) : image->path,
				   image->problem };

	return op_window_add_image(&session->window, &stored);
}

static int intern_event(struct reader *reader, const struct op_odb_name *name,
			const struct op_odb_file *file, struct op_error *err)
{
	struct op_event_list *events = &reader->session->run.events;

	op_each (event, events) {
		if (strcmp(event->name, name->event) == 0 && event->period == name->count &&
		    event->unit_mask == name->unit_mask)
			return (int)(event - events->items);
	}
	if (events->count == OP_MAX_EVENTS)
		return op_fail(err, "the session has more than %d events; move some to another",
			       OP_MAX_EVENTS);

	struct op_event *event = op_vector_add(events);

	*event = (struct op_event){ op_strdup(name->event),
				    .type = PERF_TYPE_RAW,
				    .config = file->header[OP_ODB_EVENT],
				    .unit_mask = name->unit_mask,
				    .period = name->count,
				    .kernel = true,
				    .user = true };
	op_odb_describe(&reader->describer, file, &reader->session->run, event);
	return (int)events->count - 1;
}

/* Converts the key of one of OProfile's counts into the offset that opscope stores. */
static uint64_t offset_in(const struct op_odb_image *image, uint64_t key, uint64_t anon_start)
{
	return key + (image->kind == OP_IMAGE_ANONYMOUS ? anon_start : image->text_offset);
}

static void add_nodes(struct op_odb_session *session, const struct op_odb_file *file,
		      const struct op_odb_source *source, uint32_t image)
{
	struct op_window *window = &session->window;
	bool has_arcs = window->contexts.items[source->context].key.flags & OP_CONTEXT_ARCS;
	uint64_t period = session->run.events.items[source->event].period ?: 1;
	uint64_t anon_start = file->header[OP_ODB_ANON_START];

	op_each (node, file) {
		struct op_entry_key key = { offset_in(&session->images.items[image], node->key,
						      anon_start),
					    source->image,
					    OP_NO_STACK,
					    source->context,
					    source->event,
					    0 };

		if (has_arcs) {
			struct op_node call = { offset_in(&session->images.items[image],
							  node->key >> 32, anon_start),
						.image = image,
						.is_return_address = node->key >> 32 != 0 };
			uint32_t hash;

			key.caller = op_window_add_stack(window, OP_ROOT_CALLER_NOT_FOUND, &call, 1,
							 &hash);
			key.offset = offset_in(&session->images.items[source->image],
					       (uint32_t)node->key,
					       file->header[OP_ODB_CALLEE_ANON_START]);
		}
		if (node->count)
			op_window_add_entry(window, &key, node->count, node->count * period);
	}
}

static int add_file(struct reader *reader, const char *path, struct op_error *err)
{
	struct op_odb_session *session = reader->session;
	op_auto(op_odb_name_deinit) struct op_odb_name name = { 0 };
	auto_vector struct op_odb_file file = { 0 };
	auto_free char *whole_path = op_format("%s/%s", reader->path, path);
	int event;

	if (!op_odb_name_parse(&name, path))
		return op_fail(err, "its name is not that of a sample file");
	if (op_odb_file_read(&file, AT_FDCWD, whole_path, &reader->layout, err) < 0 ||
	    (event = intern_event(reader, &name, &file, err)) < 0)
		return -1;

	uint32_t image = intern_image(reader, &name.image, file.header[OP_ODB_IS_KERNEL],
				      file.header[OP_ODB_MTIME]);
	struct op_odb_source source = { op_strdup(path), (uint32_t)event, image, 0 };
	struct op_string_pool *strings = &session->window.strings;

	if (name.callee.form) {
		source.image =
			intern_image(reader, &name.callee, file.header[OP_ODB_CALLEE_IS_KERNEL], 0);
		name.context.flags |= OP_CONTEXT_ARCS;
	}
	name.context.application = op_string_pool_add(strings, name.application.label);
	name.context.comm = op_string_pool_add(strings, op_base_name(name.application.label));
	name.context.cgroup = op_string_pool_add(strings, OP_UNKNOWN_NAME);
	source.context = op_table_intern(&session->window.contexts, &name.context);
	session->run.separation |=
		(name.context.flags & OP_CONTEXT_HAS_CPU ? OP_SEPARATE_CPU : 0) |
		(name.context.flags & OP_CONTEXT_HAS_THREAD ? OP_SEPARATE_THREAD : 0);
	add_nodes(session, &file, &source, image);
	op_vector_push(&session->sources, source);
	return 0;
}

/* After such an error the file may be intact, so reading fails rather than leave it out. */
static bool is_obstacle(const struct op_error *err)
{
	return err->kind == OP_ERROR_DENIED || err->kind == OP_ERROR_NO_RESOURCES ||
	       err->code == EIO;
}

static void add_files(struct reader *reader, const struct op_words *paths, bool arcs)
{
	op_each (path, paths) {
		struct op_error err;

		if (**path != '{' || op_has_suffix(*path, ".jo") ||
		    (strstr(*path, "/{cg}/") != NULL) != arcs || add_file(reader, *path, &err) == 0)
			continue;
		op_error_prefix(&err, "%s/%s is left out", reader->path, *path);
		if (!reader->bad_files || is_obstacle(&err))
			reader->first_failure = err;
		if (reader->bad_files++ < BAD_FILES_NAMED)
			add_warning(&reader->session->run, op_strdup(err.message));
	}
}

void op_odb_list_statistics(const char *session_path, struct op_words *paths)
{
	auto_free char *directory = op_format("%s/stats", session_path);
	auto_words struct op_words files = { 0 };

	op_list_tree(directory, &files);
	op_each (file, &files)
		op_vector_push(paths, op_format("stats/%s", *file));
}

/* operf names its loss counters lost_*, and the old driver *_lost_*. Backtraces do not count. */
static void read_statistics(struct op_odb_session *session, const char *session_path)
{
	auto_words struct op_words paths = { 0 };
	auto_free char *root = op_format("%s/", session_path);
	uint64_t lost = 0;

	op_odb_list_statistics(session_path, &paths);
	op_each (path, &paths) {
		const char *name = op_base_name(*path);
		int64_t count = op_read_number(root, *path, 0);

		if (op_after_prefix(*path, "stats/throttled/"))
			add_warning(
				&session->run,
				op_format("the kernel throttled %s while it was recorded", name));
		else if (strstr(name, "lost") && !strstr(name, "bt_") && count > 0)
			lost += (uint64_t)count;
	}
	session->window.ledger.counts[OP_LOST] = lost;
}

/* OProfile stores no times, so the run's start and end come from the mtimes of its files. */
static void find_times(struct op_odb_session *session, const char *path,
		       const struct op_words *files)
{
	struct op_run *run = &session->run;

	op_each (file, files) {
		auto_free char *whole_path = op_format("%s/%s", path, *file);
		struct stat status;

		if (stat(whole_path, &status) < 0)
			continue;

		uint64_t time = OP_MAX(op_timespec_ns(status.st_mtim), 1);

		run->start_ns = run->start_ns ? OP_MIN(run->start_ns, time) : time;
		run->end_ns = OP_MAX(run->end_ns, time);
	}
	session->window.start_ns = run->start_ns;
	session->window.end_ns = run->end_ns;
}

bool op_odb_session_exists(const char *path)
{
	auto_free char *files = op_format("%s/{root}", path);
	auto_free char *modules = op_format("%s/{kern}", path);

	return access(files, F_OK) == 0 || access(modules, F_OK) == 0;
}

int op_odb_session_read(struct op_odb_session *session, const char *path, op_odb_locator *locator,
			void *context, struct op_error *err)
{
	struct reader reader = { session, path, locator, .context = context };
	auto_free char *abi = op_format("%s/../../abi", path);
	auto_words struct op_words files = { 0 };
	struct op_run *run = &session->run;
	struct op_error flaw;

	*run = (struct op_run){ .number = 1,
				.separation = OP_SEPARATE_LIBRARY | OP_SEPARATE_KERNEL,
				.writer = op_strdup("OProfile"),
				.command_line = op_strdup("recorded by OProfile") };
	if (op_odb_layout_read(&reader.layout, abi, &flaw) < 0 && flaw.kind != OP_ERROR_NOT_FOUND)
		add_warning(run, op_strdup(flaw.message));
	if (op_list_tree(path, &files) < 0)
		return op_fail_os(err, errno, "cannot list all of it");
	find_times(session, path, &files);
	op_error_set(&reader.first_failure, 0, "it has no sample files");
	add_files(&reader, &files, false);
	add_files(&reader, &files, true);
	if (reader.bad_files > BAD_FILES_NAMED) {
		size_t unnamed = reader.bad_files - BAD_FILES_NAMED;

		add_warning(run, op_format("%zu more sample %s left out", unnamed,
					   op_plural(unnamed, "file is", "files are")));
	}
	read_statistics(session, path);
	op_odb_describer_deinit(&reader.describer);
	op_string_pool_deinit(&reader.labels);
	if (session->sources.count && !is_obstacle(&reader.first_failure))
		return 0;
	*err = reader.first_failure;
	return -1;
}

void op_odb_session_deinit(struct op_odb_session *session)
{
	op_each (image, &session->images) {
		free(image->located);
		free(image->problem);
		free(image->caution);
	}
	op_each (source, &session->sources)
		free(source->path);
	op_vector_deinit(&session->images);
	op_vector_deinit(&session->sources);
	op_window_deinit(&session->window);
	op_run_deinit(&session->run);
}
