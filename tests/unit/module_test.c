#include "tests/unit/pipeline.h"

#define MODULES 0xffffffffc0000000ULL

static void load_crypto_module(const char *name)
{
	auto_free char *list = op_format("garbage\nno_text 4096 0 - Live 0xffffffffc0100000\n"
					 "%s 16384 1 other, Live 0xffffffffc0000000 (OE)\n",
					 name);
	auto_free char *text = op_format("sys/module/%s/sections/.text", name);
	auto_free char *data = op_format("sys/module/%s/sections/.data", name);

	write_text("proc/modules", list);
	write_text(text, "0xffffffffc0000000\n");
	write_text(data, "0xffffffffc0002000\n");
}

TEST(only_a_modules_code_is_the_modules)
{
	load_crypto_module("one");

	struct pipeline *pipeline = pipeline_start();

	feed_sample(pipeline, 0, 0, MODULES + 0x10);
	feed_sample(pipeline, 0, 0, MODULES + 0x2010);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0002010\n"
				  "0 swapper vmlinux one.ko+10\n");
}

TEST(when_one_module_takes_anothers_place_samples_in_doubt_get_neither)
{
	load_crypto_module("one");

	struct pipeline *pipeline = pipeline_start();

	load_crypto_module("two");
	feed(pipeline, (struct op_record){ .kind = OP_RECORD_MODULES });
	feed_sample(pipeline, 0, 0, MODULES + 1);
	pipeline->time = op_record_clock();
	feed_sample(pipeline, 0, 0, MODULES + 2);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0000001\n"
				  "0 swapper vmlinux two.ko+2\n");
}

static void check_modules_in_state(struct pipeline *pipeline, const char *name, const char *state)
{
	auto_free char *list = op_format("%s 16384 0 - %s 0xffffffffc0000000\n", name, state);

	write_text("proc/modules", list);
	feed(pipeline, (struct op_record){ .kind = OP_RECORD_MODULES });
}

TEST(a_loading_modules_samples_do_not_go_to_the_one_that_was_there)
{
	load_crypto_module("one");

	struct pipeline *pipeline = pipeline_start();

	check_modules_in_state(pipeline, "two", "Loading");
	feed_sample(pipeline, 0, 0, MODULES + 1);
	load_crypto_module("two");
	feed(pipeline, (struct op_record){ .kind = OP_RECORD_MODULES });
	feed_sample(pipeline, 0, 0, MODULES + 2);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0000001\n"
				  "0 swapper vmlinux two.ko+2\n");
}

TEST(a_module_that_has_left_sysfs_keeps_only_its_earlier_samples)
{
	load_crypto_module("one");

	struct pipeline *pipeline = pipeline_start();

	assert_int_equal(rename("sys/module/one", "gone"), 0);
	check_modules_in_state(pipeline, "one", "Unloading");
	feed_sample(pipeline, 0, 0, MODULES + 1);
	pipeline->time = op_record_clock();
	feed_sample(pipeline, 0, 0, MODULES + 2);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0000002\n"
				  "0 swapper vmlinux one.ko+1\n");
}

TEST(a_bpf_program_has_its_name_only_while_it_is_loaded)
{
	struct pipeline *pipeline = pipeline_start();
	struct op_record record = { OP_RECORD_KERNEL_FUNCTION, .mapping = { .start = MODULES,
									    .end = MODULES + 64,
									    .path = "bpf_x" } };

	feed(pipeline, record);
	feed_sample(pipeline, 0, 0, MODULES + 1);
	record.mapping.path = NULL;
	feed(pipeline, record);
	feed_sample(pipeline, 0, 0, MODULES + 2);
	pipeline_expect(pipeline, "0 swapper vmlinux [other kernel code]+ffffffffc0000002\n"
				  "0 swapper vmlinux bpf_x+1\n");
}
