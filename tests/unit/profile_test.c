/* The stack iterator, the function table and the kinds of image, on profiles built in memory. */
#include "pp/analysis/function_table.h"
#include "pp/model/build.h"
#include "pp/model/columns.h"
#include "pp/model/stack.h"
#include "pp/names/kinds.h"
#include "tests/unit/unit.h"

static uint32_t add_symbol(struct op_profile *profile, const char *name, enum op_symbol_kind kind)
{
	struct op_symbol_key key = { op_string_pool_add(&profile->strings, name), 0, kind };
	uint32_t index = op_intern_symbol(profile, &key);

	op_name_symbol(profile, &profile->symbols.items[index], name, OP_NAMES_MANGLED);
	return index;
}

static uint32_t add_location(struct op_profile *profile, const char *function, uint64_t address)
{
	uint32_t index = op_table_intern(&profile->locations,
					 &(struct op_location_key){ .offset = address });

	profile->locations.items[index].address = address;
	profile->locations.items[index].symbol = add_symbol(profile, function, OP_SYMBOL_NAMED);
	return index;
}

static const struct op_profile_sample *add_sample(struct op_profile *profile, uint32_t callers,
						  uint32_t location, uint64_t count)
{
	struct op_profile_sample *sample = op_vector_add(&profile->samples);

	op_table_get(&profile->images, &(struct op_digest){ 0 })->label = "demo";
	sample->key.origin = op_table_intern(
		&profile->origins, &(struct op_origin_key){ .application = OP_NO_APPLICATION });
	sample->key.location = location;
	sample->key.stack = callers;
	sample->amount = (struct op_amount){ count, count };
	return sample;
}

/* Each frame is its function and its line. */
static void expect_stack(const struct op_profile *profile, const struct op_profile_sample *sample,
			 uint32_t root, const char *expected)
{
	auto_vector struct op_inline_frames frames = { 0 };
	auto_buffer struct op_buffer text = { 0 };

	assert_int_equal(op_expand_stack(profile, sample, &frames), root);
	op_each (frame, &frames)
		op_buffer_printf(&text, "%s%s:%u", text.count ? " " : "",
				 profile->symbols.items[op_frame_symbol(profile, *frame)].name,
				 op_frame_line(profile, *frame).number);
	assert_string_equal(op_buffer_text(&text), expected);
}

TEST(the_stack_iterator_stays_on_the_outermost_frame)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	uint32_t outer = add_location(&profile, "outer", 0x10);
	uint32_t leaf = add_location(&profile, "leaf", 0x20);
	uint32_t callers = op_intern_stack(&profile, OP_ROOT_TOO_DEEP, outer);
	struct op_stack_iterator frame =
		op_stack_begin(&profile, add_sample(&profile, callers, leaf, 1));

	assert_int_equal(frame.location, leaf);
	assert_true(op_stack_next(&frame));
	assert_false(op_stack_next(&frame));
	assert_int_equal(frame.location, outer);
	assert_int_equal(frame.callers, OP_ROOT_TOO_DEEP);
	expect_stack(&profile, add_sample(&profile, OP_NO_STACK, leaf, 1), OP_NO_STACK, "leaf:0");
}

TEST(an_expanded_stack_has_inlined_frames_at_the_lines_of_their_calls)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	uint32_t outer = add_location(&profile, "outer", 0x10);
	uint32_t leaf = add_location(&profile, "leaf", 0x20);
	struct op_inlined_call first = { add_symbol(&profile, "first", OP_SYMBOL_INLINED),
					 { "a.c", 7 } };
	struct op_inlined_call second = { add_symbol(&profile, "second", OP_SYMBOL_INLINED),
					  { "a.c", 8 } };
	uint32_t callers = op_intern_stack(&profile, OP_ROOT_WHOLE, outer);

	op_vector_push(&profile.inlined, first);
	op_vector_push(&profile.inlined, second);
	profile.locations.items[outer].inlined_count = 2;
	profile.locations.items[outer].line.number = 9;
	profile.locations.items[leaf].line.number = 30;
	expect_stack(&profile, add_sample(&profile, callers, leaf, 1), OP_ROOT_WHOLE,
		     "outer:7 first:8 second:9 leaf:30");
}

/* The kernel reported 0x20: either "before" ended with a call, or "after" was interrupted. */
TEST(a_frame_above_an_interrupt_entry_is_at_its_exact_address)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	uint32_t before = add_location(&profile, "before", 0x1f);
	uint32_t after = add_location(&profile, "after", 0x20);
	uint32_t callee = add_location(&profile, "panic", 0x30);
	uint32_t entry = add_location(&profile, "asm_exc_page_fault", 0x40);
	uint32_t callers = op_intern_stack(&profile, OP_ROOT_WHOLE, before);

	op_profile_stack_node(&profile, callers)->interrupted_location = after;
	assert_int_equal(op_intern_stack(&profile, OP_ROOT_WHOLE, before), callers);
	expect_stack(&profile, add_sample(&profile, callers, callee, 1), OP_ROOT_WHOLE,
		     "before:0 panic:0");
	expect_stack(&profile, add_sample(&profile, callers, entry, 1), OP_ROOT_WHOLE,
		     "after:0 asm_exc_page_fault:0");
}

/* outer has one sample of its own, and calls leaf, which has five at two addresses. */
static void build_sorted_table(struct op_profile *profile, struct op_function_table *table,
			       unsigned parts)
{
	uint32_t outer = add_location(profile, "outer", 0x10);
	uint32_t callers = op_intern_stack(profile, OP_ROOT_WHOLE, outer);

	add_sample(profile, OP_ROOT_WHOLE, outer, 1);
	add_sample(profile, callers, add_location(profile, "leaf", 0x28), 3);
	add_sample(profile, callers, add_location(profile, "leaf", 0x20), 2);
	op_vector_add(&profile->columns);
	op_add_up_columns(profile);
	op_function_table_build(table, profile, parts);
	op_rows_sort(&table->rows, profile, &(struct op_ordering){ 0 });
	assert_int_equal(table->rows.count, 2);
}

TEST(a_function_keeps_its_calls_and_addresses_when_the_table_is_sorted)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	auto_function_table struct op_function_table table = { 0 };

	build_sorted_table(&profile, &table, OP_WITH_CALLS | OP_WITH_ADDRESSES);

	const struct op_row *leaf = &table.rows.items[0];
	const struct op_rows *callers = op_function_callers(&table, leaf);
	struct op_rows addresses = op_function_addresses(&table, leaf);

	assert_string_equal(profile.symbols.items[leaf->key.symbol].name, "leaf");
	assert_int_equal(op_function_callees(&table, leaf)->count, 0);
	assert_int_equal(callers->count, 1);
	assert_string_equal(profile.symbols.items[callers->items[0].key.symbol].name, "outer");
	assert_int_equal(callers->items[0].amounts->count, 5);
	assert_int_equal(addresses.count, 2);
	assert_int_equal(addresses.items[0].key.address, 0x20);
	assert_int_equal(addresses.items[0].amounts->count, 2);
}

TEST(a_table_with_totals_sorts_by_them_and_keeps_the_self_amounts)
{
	op_auto(op_profile_deinit) struct op_profile profile = { 0 };
	auto_function_table struct op_function_table table = { 0 };

	build_sorted_table(&profile, &table, OP_WITH_TOTALS);

	const struct op_row *outer = &table.rows.items[0];

	assert_string_equal(profile.symbols.items[outer->key.symbol].name, "outer");
	assert_int_equal(outer->amounts->count, 6);
	assert_int_equal(op_function_self(&table, outer)->count, 1);
	assert_int_equal(op_function_addresses(&table, outer).count, 0);
}

static const struct op_naming_kind *naming_of(enum op_image_kind kind)
{
	return op_naming_kind_of(&(struct op_profile_image){ .image.kind = kind });
}

TEST(every_kind_of_image_has_a_row_in_pp_names_kinds)
{
	for (enum op_image_kind kind = OP_IMAGE_UNKNOWN + 1; kind < OP_IMAGE_KINDS; kind++)
		assert_ptr_not_equal(naming_of(kind), naming_of(OP_IMAGE_UNKNOWN));
	assert_ptr_equal(naming_of(OP_IMAGE_KINDS), naming_of(OP_IMAGE_UNKNOWN));
}
