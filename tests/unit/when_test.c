#include "libutil/units.h"
#include "libutil/when.h"
#include "tests/unit/unit.h"

/* 2031-03-30 12:00 in a zone whose clocks went forward from +1 to +2 at 02:00 that morning. */
#define NOON (UINT64_C(1932631200) * OP_SECOND)

static uint64_t minutes_ago(const char *text, uint64_t not_before)
{
	struct op_error err;
	uint64_t ns = 0;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	assert_ok(op_parse_when(text, NOON, not_before, &ns, &err));
	return (NOON - ns) / OP_MINUTE;
}

TEST(times_are_read_in_their_usual_spellings)
{
	static const struct {
		const char *text;
		unsigned minutes;
	} cases[] = {
		{ "now", 0 },
		{ "10m", 10 },
		{ "-2h", 120 },
		{ "1h30m ago", 90 },
		{ "2 days ago", 2880 },
		{ "11:45", 15 },
		{ "9AM", 180 },
		{ "01:00", 600 },
		{ "12am", 660 },
		{ "12:01", 1379 },
		{ "today", 660 },
		{ "Yesterday 23:00", 720 },
		{ "2031-03-30", 660 },
		{ "2031/03/30 11:00:00", 60 },
		{ "2031-03-30T09:00Z", 60 },
		{ "2031-03-30T04:30-05:00", 30 },
		{ "@1932631140", 1 },
		{ "1932631080", 2 },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		if (minutes_ago(cases[i].text, 0) != cases[i].minutes)
			fail_msg("%s is %u minutes ago", cases[i].text,
				 (unsigned)minutes_ago(cases[i].text, 0));
	}
}

TEST(the_end_of_a_range_may_be_still_to_come)
{
	uint64_t ns = 0;
	struct op_error err;

	minutes_ago("now", 0);
	assert_ok(op_parse_when("12:15", NOON, NOON - OP_HOUR, &ns, &err));
	assert_int_equal(ns, NOON + 15 * OP_MINUTE);
}

TEST(what_is_no_time_is_refused)
{
	static const char *const texts[] = { "",	   "ago",	 "@",	 "25:00",  "13pm",
					     "2031-02-30", "2031-13-01", "soon", "02:00 x" };
	struct op_error err;
	uint64_t ns;

	for (size_t i = 0; i < OP_COUNT_OF(texts); i++)
		assert_fails(op_parse_when(texts[i], NOON, 0, &ns, &err), "is neither a time ago");
}
