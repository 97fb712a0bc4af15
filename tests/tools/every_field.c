/*
 * every-field DIR [FEATURE]: records a made-up session that uses every field of the session format,
 * also those that no collector fills in. tests/cli/test_session_format.py says what it must hold.
 */
#include "libop/session/write/directory.h"
#include "libop/session/write/writer.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* This is 2020-01-01 00:09 UTC, so the windows fall into two segments. */
#define START (UINT64_C(1577837340) * OP_SECOND)
#define WINDOW_LENGTH (20 * OP_SECOND)

enum { WINDOWS = 7, PERIOD = 1000 };

/* These stand for what a later version may add. */
enum { UNKNOWN_KEY = 1000, UNKNOWN_LINK_KIND = 99 };

static uint32_t add_process(struct op_window *window, uint64_t pid, uint32_t parent,
			    const char *const *arguments)
{
	auto_buffer struct op_buffer set = { 0 };

	op_attributes_put_number(&set, OP_KEY_PID, pid);
	op_attributes_put_number(&set, OP_KEY_START_TIME, START - pid);
	if (parent != OP_NO_ATTRIBUTES)
		op_attributes_put_set(&set, OP_KEY_PARENT, parent);
	for (; *arguments; arguments++)
		op_attributes_put_text(&set, OP_KEY_ARGUMENT, *arguments);
	return op_attribute_pool_add(&window->attribute_sets, &set);
}

static uint32_t add_thread(struct op_window *window, const char *name, enum op_thread_state state)
{
	uint32_t shell = add_process(window, 1, OP_NO_ATTRIBUTES, (const char *[]){ "sh", NULL });
	uint32_t process = add_process(window, 7, shell, (const char *[]){ "py", "app.py", NULL });
	struct op_context context = {
		.application = op_string_pool_add(&window->strings, "/bin/py"),
		.comm = op_string_pool_add(&window->strings, "py"),
		.cgroup = op_string_pool_add(&window->strings, "/"),
	};
	auto_buffer struct op_buffer set = { 0 };

	op_attributes_put_text(&set, OP_KEY_THREAD_NAME, name);
	op_attributes_put_number(&set, OP_KEY_THREAD_STATE, state);
	op_attributes_put_set(&set, OP_KEY_PROCESS, process);
	if (state == OP_THREAD_WAITING) {
		op_attributes_put_text(&set, OP_KEY_WAIT_REASON, "lock");
		op_attributes_put_text(&set, OP_KEY_LABEL, "user=ann");
		op_attributes_put_text(&set, OP_KEY_LABEL, "phase=2");
		op_attributes_put_text(&set, UNKNOWN_KEY, "later");
	}
	context.attributes = op_attribute_pool_add(&window->attribute_sets, &set);
	return op_table_intern(&window->contexts, &context);
}

static uint32_t add_script_frame(struct op_window *window, const char *function, uint64_t line)
{
	auto_buffer struct op_buffer set = { 0 };

	op_attributes_put_text(&set, OP_KEY_LANGUAGE, "python");
	op_attributes_put_text(&set, OP_KEY_FUNCTION, function);
	op_attributes_put_text(&set, OP_KEY_FILE, "app.py");
	op_attributes_put_number(&set, OP_KEY_LINE, line);
	return op_attribute_pool_add(&window->attribute_sets, &set);
}

static void fill_window(struct op_window *window, unsigned number)
{
	const struct op_image program = { OP_IMAGE_FILE, .path = "/bin/py" };
	const struct op_image scripts = { OP_IMAGE_SCRIPT, .path = "[python]" };

	/* Each window has other ids for the same things, so a copy must not keep any id. */
	for (unsigned line = 0; line < number; line++) {
		add_script_frame(window, "unused", line);
		op_window_add_image(window, &(struct op_image){ .path = "[unused]" });
	}

	uint32_t native = op_window_add_image(window, &program);
	uint32_t script = op_window_add_image(window, &scripts);
	struct op_node frames[] = {
		{ .offset = 0x10, .image = native, .is_return_address = true },
		{ .offset = add_script_frame(window, "main", 3), .image = script },
		{ .offset = 0x20, .image = native, .is_return_address = true },
	};
	uint32_t hashes[OP_COUNT_OF(frames)];
	const struct op_entry_key waiter = {
		.offset = add_script_frame(window, "Queue.get", 10),
		.image = script,
		.caller = op_window_add_stack(window, OP_ROOT_WHOLE, frames, 3, hashes),
		.context = add_thread(window, "waiter", OP_THREAD_WAITING),
	};
	const struct op_entry_key holder = {
		.offset = 0x30,
		.image = native,
		.caller = op_window_add_stack(window, OP_ROOT_WHOLE, frames, 2, hashes),
		.context = add_thread(window, "holder", OP_THREAD_RUNNING),
	};
	const struct op_entry_key target = { 0x40, native, .context = holder.context };

	/* The last window has nothing but links. */
	if (number < WINDOWS - 1) {
		op_window_add_samples(window, &waiter, 3, UINT64_C(3) * PERIOD);
		op_window_add_samples(window, &holder, 2, UINT64_C(2) * PERIOD + 1);
	}
	op_window_add_link(window, &(struct op_link_key){ OP_LINK_BRANCH, holder, target }, 5, 1);
	op_window_add_link(window, &(struct op_link_key){ OP_LINK_FALL_THROUGH, target, holder }, 4,
			   0);
	op_window_add_link(window, &(struct op_link_key){ OP_LINK_WAKEUP, holder, waiter }, 1, 500);
	op_window_add_link(window, &(struct op_link_key){ UNKNOWN_LINK_KIND, target, target }, 2,
			   3);
}

static int write_windows(struct op_session_writer *writer, struct op_error *err)
{
	for (unsigned number = 0; number < WINDOWS; number++) {
		op_auto(op_window_deinit) struct op_window window = {
			.start_ns = START + number * WINDOW_LENGTH,
			.end_ns = START + (number + 1) * WINDOW_LENGTH,
			.monotonic_start = number * WINDOW_LENGTH,
		};

		fill_window(&window, number);
		if (op_session_writer_add(writer, &window, err) < 0)
			return -1;
	}
	return op_session_writer_finish(writer, START + WINDOWS * WINDOW_LENGTH, err);
}

static int record(const struct op_session_dir *dir, char *feature, struct op_error *err)
{
	struct op_event event = { .name = "traffic",
				  .description = "made up",
				  .type = PERF_TYPE_RAW,
				  .config = 1,
				  .config1 = 2,
				  .config2 = UINT64_MAX,
				  .unit = "bytes",
				  .period = PERIOD,
				  .user = true };
	auto_buffer struct op_buffer attributes = { 0 };

	op_attributes_put_number(&attributes, UNKNOWN_KEY, 5);

	const struct op_run run = { .window_ns = WINDOW_LENGTH,
				    .start_ns = START,
				    .writer = "every-field",
				    .host = "example",
				    .events = { &event, 1, 1 },
				    .features = { &feature, feature ? 1 : 0, 1 },
				    .attributes = attributes };
	struct op_session_writer *writer = op_session_writer_open(
		dir->samples_fd, OP_CURRENT_SESSION, &run, &dir->ownership, err);
	int result = writer ? write_windows(writer, err) : -1;

	op_session_writer_destroy(writer);
	return result;
}

int main(int argc, char **argv)
{
	struct op_error err;

	if (argc < 2 || argc > 3) {
		op_log("usage: every-field DIR [FEATURE]");
		return 2;
	}

	struct op_session_dir *dir = op_session_dir_open(argv[1], NULL, &err);
	bool failed = !dir || record(dir, argv[2], &err) < 0;

	if (failed)
		op_log("%s", err.message);
	op_session_dir_close(dir);
	return failed;
}
