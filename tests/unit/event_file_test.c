/* Users' own event files, through OPROFILE_EVENTS_DIR. */
#include "tests/unit/machine.h"

#define TYPE "i386/mine"

static void load_own(struct op_catalogue *catalogue)
{
	setenv("OPROFILE_EVENTS_DIR", ".", true);
	assert_return_code(symlink(OP_SOURCE_DIR "/events/generic", "generic"), errno);
	load_type(catalogue, TYPE);
}

static void assert_bad(const char *file, const char *text, const char *message)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	struct op_error err;

	write_text(file, text);
	assert_fails(op_catalogue_load_type(&catalogue, TYPE, &err), message);
}

static void assert_config(struct op_catalogue *catalogue, const char *spec, uint64_t config)
{
	auto_event struct op_event event = parse_event(catalogue, spec);

	assert_int_equal(event.config, config);
}

TEST(event_files_are_read_as_people_save_them)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	write_text(TYPE "/events",
		   "\xef\xbb\xbf# mine\r\n\r\nINCLUDE: a\r\ninclude:./a/\r\n"
		   "event:0x5 um:Sizes counters:0,2 minimum:0500 name:three :Tight\r\n");
	write_text(TYPE "/unit_masks",
		   "\xef\xbb\xbfName:sizes TYPE:Bitmask default:0X3\r\n"
		   "    0x1 Small ones\r\n\r\n0x2\tExtra:INV,cmask=A  big Big ones\r\n"
		   "name:unused type:mandatory default:0\n\t0x0 Nothing");
	write_text("a/events", "  Name:one\tEVENT:0X1f  : the first: really \r\nname:two event:2");
	load_own(&catalogue);

	const struct op_event_description *events = catalogue.kinds.items[0].events.items;

	assert_string_equal(events[0].description, "the first: really");
	assert_string_equal(events[1].name, "two");
	assert_string_equal(events[2].description, "Tight");
	assert_int_equal(events[2].minimum, 500);
	assert_int_equal(events[2].counters, 5);
	assert_config(&catalogue, "ONE", 0x1f);
	assert_config(&catalogue, "three", 0x305);
	assert_config(&catalogue, "three:500:1", 0x105);
	assert_config(&catalogue, "three:500:BIG", 0xa800205);
	assert_refused(&catalogue, "three:500:7", "its unit masks are 0x1, big");
}

TEST(a_repeated_name_is_listed_once)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	write_text(TYPE "/events", "event:0x1 counters:0 name:one\nevent:0x1 counters:1 name:one\n"
				   "event:0x2 name:one\nevent:0x3 name:ONE\n");
	load_own(&catalogue);
	assert_int_equal(catalogue.kinds.items[0].events.items[0].counters, 3);
	assert_int_equal(catalogue.remarks.count, 1);
	assert_contains(catalogue.remarks.items[0], "one both the code 0x1 and 0x2");
	assert_config(&catalogue, "one", 1);
	assert_config(&catalogue, "ONE", 3);
}

TEST(a_bad_line_is_an_error_with_file_and_line)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };

	write_text(TYPE "/events", "\ninclude:a\n");
	write_text("a/events", "");
	load_own(&catalogue);
	assert_bad("a/events", "\n\nname:one event:zero",
		   "mine/events:2: ./a/events:3: event: \"zero\"");
	assert_bad("a/events", "include:" TYPE, "a/events:1: i386/mine includes itself");
	assert_bad("a/events", "include:b", "a/events:1: cannot read ./b/events");
	assert_bad("a/events", "name:one event:11", "write it in hex");
	assert_bad("a/events", "name:one", "needs both event:CODE and name:NAME");
	assert_bad("a/events", "name:one event:1 The first", "\"The\" is not TAG:VALUE");
	assert_bad("a/events", "name:one event:1 um:none", "under \"name:none\"");
	assert_bad("a/events", "name:one event:1 counters:32", "counters");
	assert_bad("a/unit_masks", "\t0x1 Stray", "a/unit_masks:1: a unit mask must follow");
	assert_bad("a/unit_masks", "name:m default:0x1", "needs name:NAME, type:TYPE");
	assert_bad("a/unit_masks", "name:m type:bitmask default:1\n\t0x1 extra:odd x",
		   "a/unit_masks:2: \"odd\" is not one of");
	assert_bad("a/unit_masks", "include:a", "a includes itself");
	assert_bad("cpus", "type:x arch:x86 model:9-1", "cpus:1: model");
}
