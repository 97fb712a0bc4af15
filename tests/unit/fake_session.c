#include "tests/unit/fake_session.h"

#include "libop/session/write/directory.h"
#include "libop/session/write/writer.h"
#include "libop/store/image_store.h"
#include "tests/unit/unit.h"

static void add_image(const struct op_session_dir *dir, struct op_window *window,
		      enum op_image_kind kind, const char *path, const char *first,
		      const char *second)
{
	struct op_image image = { kind, op_image_id_of_bytes(path, strlen(path)), path, "" };
	auto_symtab struct op_symtab symtab = { .source = OP_SYMBOLS_FULL };
	struct op_error err;

	op_vector_push(&symtab.segments, ((struct op_code_segment){ 0, 0x1000, 0x1000 }));
	for (uint64_t start = 0x1100; start <= 0x1200; start += 0x100) {
		const char *name = start == 0x1100 ? first : second;
		struct op_symbol_range range = { start, start + 0x100, start,
						 op_symtab_add_name(&symtab, name, strlen(name)) };

		op_vector_push(&symtab.ranges, range);
	}
	assert_ok(op_image_store_keep_symbols(dir->images_fd, &image.id, &symtab, &dir->ownership,
					      NULL, &err));
	op_window_add_image(window, &image);
}

static void add_thread(struct op_window *window, struct op_context *context, int32_t tid)
{
	auto_buffer struct op_buffer process = { 0 };
	auto_buffer struct op_buffer set = { 0 };

	op_attributes_put_number(&process, OP_KEY_PID, 1);
	op_attributes_put_text(&process, OP_KEY_ARGUMENT, "demo");
	op_attributes_put_text(&process, OP_KEY_ARGUMENT, "--fast");
	op_attributes_put_set(&set, OP_KEY_PROCESS,
			      op_attribute_pool_add(&window->attribute_sets, &process));
	context->comm = op_string_pool_add(&window->strings, "demo");
	context->tgid = 1;
	context->tid = tid;
	context->attributes = op_attribute_pool_add(&window->attribute_sets, &set);
}

static void add_links(struct op_window *window, struct op_entry_key key)
{
	op_window_add_link(window, &(struct op_link_key){ OP_LINK_WAKEUP, key, key }, 1, 1000);
	key.caller = OP_NO_STACK;
	op_window_add_link(window, &(struct op_link_key){ OP_LINK_BRANCH, key, key }, 1, 0);
}

void record_samples(unsigned flags, const struct fake_sample *samples)
{
	struct op_event events[] = {
		{ "cycles", "Cycles", .period = 1000, .kernel = true, .user = true },
		{ "cache-references", "Refs", .period = 500, .kernel = true, .user = true },
	};
	struct op_run run = { .separation = OP_SEPARATE_KERNEL,
			      .cpu_name = "Test CPU",
			      .cpu_khz = 2596120,
			      .events = { events, 1, 2 } };
	op_auto(op_window_deinit) struct op_window window = { 0 };
	struct op_error err;
	struct op_session_dir *dir = op_session_dir_open("data", NULL, &err);

	add_image(dir, &window, OP_IMAGE_FILE, "/opt/demo", "heavy", "light");
	add_image(dir, &window, OP_IMAGE_FILE, "/opt/libdemo.so", "_Z4workii", "rest");
	add_image(dir, &window, OP_IMAGE_KERNEL, "vmlinux", "native_safe_halt", "net_rx_action");
	for (; samples->count; samples++) {
		struct op_context context = {
			.application = op_string_pool_add(&window.strings,
							  samples->tid ? "/opt/demo" : "vmlinux"),
			.flags = flags | (samples->tid ? 0 : OP_CONTEXT_IDLE_TASK),
			.tgid = flags & OP_CONTEXT_HAS_THREAD ? 1 : 0,
			.tid = flags & OP_CONTEXT_HAS_THREAD ? samples->tid : 0,
			.cpu = samples->cpu,
		};

		if (flags & OP_CONTEXT_KNOWS_THREAD)
			add_thread(&window, &context, samples->tid);

		struct op_entry_key key = { samples->offset,
					    samples->image,
					    0,
					    op_table_intern(&window.contexts, &context),
					    samples->event,
					    0 };

		struct op_node frames[] = { { samples->callers[0], 0, PROGRAM, true },
					    { samples->callers[1], 0, PROGRAM, true } };

		if (samples->callers[0])
			key.caller = op_window_add_stack(&window, OP_ROOT_WHOLE, frames,
							 samples->callers[1] ? 2 : 1,
							 (uint32_t[2]){ 0 });
		if (flags & OP_CONTEXT_KNOWS_THREAD)
			add_links(&window, key);
		run.events.count = OP_MAX(run.events.count, samples->event + 1);
		op_window_add_samples(&window, &key, samples->count,
				      samples->weight ?: 1000 * samples->count);
	}

	struct op_session_writer *writer =
		op_session_writer_open(dir->samples_fd, "current", &run, &dir->ownership, &err);

	assert_ok(op_session_writer_add(writer, &window, &err));
	assert_ok(op_session_writer_finish(writer, 1, &err));
	op_session_writer_destroy(writer);
	op_session_dir_close(dir);
}

void record_calls(void)
{
	record_samples(OP_CONTEXT_KNOWS_THREAD,
		       (const struct fake_sample[]){
			       { LIBRARY, 0x100, 6, .tid = 1, .callers = { 0x210, 0x110 } },
			       { PROGRAM, 0x100, 3, .tid = 1, .callers = { 0x210 } },
			       { LIBRARY, 0x100, 1, .tid = 1, .callers = { 0x220, 0x300 } },
			       { 0 } });
}
