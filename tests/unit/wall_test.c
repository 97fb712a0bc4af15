/* Times are in nanoseconds and so is the period, so a session has a line for each nanosecond. */
#include "tests/unit/pipeline.h"

enum { PID = 10, SHORT_WAIT = 0x2005, LONG_WAIT = 0x2009 };

#define SHORT "10 sh /bin/sh /bin/sh+1005\n"
#define LONG "10 sh /bin/sh /bin/sh+1009\n"

static struct pipeline *start(void)
{
	fake_process(PID, "sh", "/bin/sh", "2000-3000 r-xp 00001000 08:01 5   /bin/sh\n");
	return pipeline_start_wall_time();
}

static void feed_wait(struct pipeline *pipeline, uint64_t address, struct op_off_cpu off_cpu)
{
	const struct op_sample sample = { .address = address,
					  .mode = OP_MODE_USER,
					  .off_cpu = &off_cpu };

	feed(pipeline,
	     (struct op_record){ OP_RECORD_SAMPLE, .pid = PID, .tid = PID, .sample = sample });
}

static void feed_short_wait(struct pipeline *pipeline)
{
	feed_wait(pipeline, SHORT_WAIT, (struct op_off_cpu){ .estimate_ns[OP_THREAD_WAITING] = 1 });
}

static void feed_long_wait(struct pipeline *pipeline, uint64_t from, uint64_t until)
{
	feed_wait(pipeline, LONG_WAIT,
		  (struct op_off_cpu){ .exact[OP_THREAD_WAITING] = { from, until } });
}

/* If open_since is not 0, the thread is in a wait whose sample is still to come. */
static void feed_times(struct pipeline *pipeline, uint64_t waited, uint64_t open_since)
{
	struct op_thread_times times = { .spent_ns[OP_THREAD_WAITING] = waited,
					 .complete_until = open_since ?: pipeline->time };

	if (open_since)
		times.open[OP_THREAD_WAITING] = (struct op_stretch){ open_since, pipeline->time };
	feed(pipeline,
	     (struct op_record){ OP_RECORD_THREAD_TIMES, .pid = PID, .tid = PID, .times = &times });
}

static void end_census(struct pipeline *pipeline)
{
	feed(pipeline,
	     (struct op_record){ OP_RECORD_CENSUS_END, .census_began_at = pipeline->time });
}

TEST(a_wait_keeps_its_stack_when_the_census_overtakes_its_sample)
{
	struct pipeline *pipeline = start();

	feed_short_wait(pipeline);

	uint64_t now = pipeline->time;

	feed_times(pipeline, 1 + 3, 0);
	feed_long_wait(pipeline, now - 4, now - 1);
	end_census(pipeline);
	pipeline_expect(pipeline, SHORT LONG LONG LONG);
}

TEST(a_wait_after_the_times_takes_nothing_from_short_ones)
{
	struct pipeline *pipeline = start();

	feed_short_wait(pipeline);
	feed_times(pipeline, 3, 0);
	feed_long_wait(pipeline, pipeline->time, pipeline->time + 2);
	end_census(pipeline);
	pipeline_expect(pipeline, SHORT SHORT SHORT LONG LONG);
}

TEST(a_wait_that_began_during_a_census_is_entered_once_it_has_a_stack)
{
	struct pipeline *pipeline = start();

	feed_short_wait(pipeline);

	uint64_t began = pipeline->time - 2;

	feed_times(pipeline, 1 + 2, began);
	end_census(pipeline);
	feed_long_wait(pipeline, began, began + 3);
	feed_times(pipeline, 1 + 3, 0);
	end_census(pipeline);
	pipeline_expect(pipeline, SHORT LONG LONG LONG);
}

TEST(a_sample_that_comes_after_its_time_was_settled_adds_nothing)
{
	struct pipeline *pipeline = start();

	feed_short_wait(pipeline);

	uint64_t now = pipeline->time;

	feed_times(pipeline, 2, 0);
	end_census(pipeline);
	feed_long_wait(pipeline, now - 2, now - 1);
	pipeline_expect(pipeline, SHORT SHORT);
}

TEST(a_thread_that_leaves_the_cgroup_has_its_last_wait_counted_once)
{
	struct pipeline *pipeline = start();

	feed_short_wait(pipeline);

	uint64_t now = pipeline->time;
	const struct op_thread_times times = { .spent_ns[OP_THREAD_WAITING] = 1 + 2,
					       .complete_until = now,
					       .is_last = true,
					       .is_from_census = true };

	feed(pipeline,
	     (struct op_record){ OP_RECORD_THREAD_TIMES, .pid = PID, .tid = PID, .times = &times });
	feed_long_wait(pipeline, now - 3, now - 1);
	end_census(pipeline);
	pipeline_expect(pipeline, SHORT LONG LONG);
}
