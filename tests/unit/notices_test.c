/* What the collector tells its user: notices, and samples that fall short of the CPU time. */
#include "daemon/collect/coverage.h"
#include "libutil/units.h"
#include "tests/unit/unit.h"

#define auto_notices op_auto(op_notices_deinit)

TEST(notices_go_on_past_a_hundred_and_end_with_their_session)
{
	auto_notices struct op_notices notices = OP_NOTICES_INIT;
	op_auto(op_notice_list_deinit) struct op_notice_list copy = { 0 };

	op_notify(&notices, OP_NOTE, "about the set-up");
	op_notices_make_lasting(&notices);
	op_notify(&notices, OP_WARNING, "an early warning");
	for (int i = 1; i <= 101; i++)
		op_notify(&notices, OP_NOTE, "note %d", i);
	assert_true(op_notices_catch_up(&notices, &copy));
	assert_false(op_notices_catch_up(&notices, &copy));
	assert_int_equal(copy.count, 102);
	assert_string_equal(copy.items[1].text, "an early warning");
	assert_string_equal(copy.items[100].text, "note 101");
	assert_non_null(strstr(copy.items[101].text, "left out here (2)"));

	op_notices_clear(&notices);
	assert_true(op_notices_catch_up(&notices, &copy));
	assert_int_equal(copy.count, 1);
	assert_string_equal(copy.items[0].text, "about the set-up");
}

/* Whether the warning about two seconds of CPU time holds the text. "" asks for no warning. */
static bool says(enum op_target_kind target, uint64_t period_ns, uint64_t samples,
		 uint64_t new_tasks, const char *text)
{
	auto_notices struct op_notices notices = OP_NOTICES_INIT;
	struct op_event event = { .period = period_ns, .user = true, .kernel = true };
	struct op_plan plan = { .target.kind = target, .cgroup_fd = -1 };
	struct op_totals totals = { .ledger.counts[OP_STORED] = samples, .new_tasks = new_tasks };
	struct op_coverage coverage = { .event = &event,
					.sampled_ns = samples * period_ns,
					.used.user_ns = 2 * OP_SECOND };

	if (!op_check_coverage(&coverage, &plan, &totals, &notices))
		return !*text;
	return *text && strstr(notices.list.items[0].text, text);
}

TEST(a_shortfall_of_samples_gets_its_real_cause)
{
	const uint64_t fast = 10 * OP_MICROSECOND;

	assert_true(says(OP_TARGET_SYSTEM, fast, 36000, 5000, "only 18% of the machine's"));
	assert_true(says(OP_TARGET_SYSTEM, fast, 36000, 5000, "did not deliver interrupts"));
	assert_true(says(OP_TARGET_COMMAND, fast, 36000, 0, "did not deliver interrupts"));
	assert_true(says(OP_TARGET_COMMAND, OP_MILLISECOND, 100, 5000, "short-lived"));
	assert_true(says(OP_TARGET_PROCESS, OP_MILLISECOND, 1900, 0, ""));
}
