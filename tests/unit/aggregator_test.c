#include "daemon/aggregate/entry_keys.h"
#include "daemon/host/live/live_host.h"
#include "libutil/units.h"
#include "tests/unit/pipeline.h"

#define SHELL_MAPS                                    \
	"1000-2000 r--p 00000000 08:01 5   /bin/sh\n" \
	"2000-3000 r-xp 00001000 08:01 5   /bin/sh\n"

static struct pipeline *start_with_shell(void)
{
	fake_process(10, "sh", "/bin/sh", SHELL_MAPS);
	return pipeline_start();
}

TEST(proc_is_read_with_odd_names_and_seven_digit_pids)
{
	fake_process(4194303, "a) S (b", "/my app (deleted)",
		     "2000-3000 r-xp 00005000 fe:01 7   /my app (deleted)\n"
		     "garbage\n"
		     "4000-5000 rwxp 00000000 00:00 0 \n"
		     "6000-7000 r-xp 00000000 fe:01 8   /new\\012line\n");
	fake_process(2, "kthreadd", NULL, "");

	struct pipeline *pipeline = pipeline_start();

	feed_sample(pipeline, 4194303, 4194303, 0x2010);
	feed_sample(pipeline, 4194303, 4194303, 0x4010);
	feed_sample(pipeline, 4194303, 4194303, 0x6010);
	feed_sample(pipeline, 2, 2, KERNEL_TEXT + 0x20);
	pipeline_expect(pipeline, "2 kthreadd vmlinux vmlinux+20\n"
				  "4194303 a) S (b /my app /my app+5010\n"
				  "4194303 a) S (b /my app /new\nline+10\n"
				  "4194303 a) S (b /my app anon (tgid:4194303)+4010\n");
}

TEST(a_fork_copies_mappings_and_a_thread_shares_them)
{
	struct pipeline *pipeline = start_with_shell();

	feed_fork(pipeline, 10, 11, 11);
	feed_fork(pipeline, 10, 10, 12);
	feed_mapping(pipeline, 10, 0x5000, 0x6000, 0, "/lib/late");
	feed_sample(pipeline, 11, 11, 0x2000);
	feed_sample(pipeline, 11, 11, 0x5000);
	feed_sample(pipeline, 10, 12, 0x5000);
	pipeline_expect(pipeline, "11 sh /bin/sh /bin/sh+1000\n"
				  "11 sh /bin/sh [unknown]+5000\n"
				  "12 sh /bin/sh /lib/late+0\n");
}

TEST(only_an_exec_clears_mappings_and_its_samples_go_to_the_new_program)
{
	struct pipeline *pipeline = start_with_shell();

	feed(pipeline, (struct op_record){ OP_RECORD_RENAME, .pid = 10, .tid = 10, .comm = "new" });
	feed_sample(pipeline, 10, 10, 0x2001);
	feed_exec(pipeline, 10, "ls");
	feed_sample(pipeline, 10, 10, KERNEL_TEXT);
	feed_mapping(pipeline, 10, 0x8000, 0x9000, 0, "/bin/ls");
	feed_mapping(pipeline, 10, 0xa000, 0xb000, 0, "/lib/ld.so");
	feed_sample(pipeline, 10, 10, KERNEL_TEXT);
	feed_sample(pipeline, 10, 10, 0x2002);
	pipeline_expect(pipeline, "10 ls /bin/ls [unknown]+2002\n"
				  "10 ls /bin/ls vmlinux+0\n"
				  "10 ls /bin/ls vmlinux+0\n"
				  "10 new /bin/sh /bin/sh+1001\n");
}

TEST(a_new_mapping_splits_an_old_one_from_then_on)
{
	struct pipeline *pipeline = start_with_shell();

	feed_sample(pipeline, 10, 10, 0x2500);
	feed_mapping(pipeline, 10, 0x2400, 0x2800, 0x70, "/lib/b");
	feed_sample(pipeline, 10, 10, 0x23ff);
	feed_sample(pipeline, 10, 10, 0x2500);
	feed_sample(pipeline, 10, 10, 0x2800);
	feed_mapping(pipeline, 10, 0x1000, 0x2fff, 0, "//anon");
	feed_sample(pipeline, 10, 10, 0x2500);
	feed_sample(pipeline, 10, 10, 0x2fff);
	pipeline_expect(pipeline, "10 sh /bin/sh /bin/sh+13ff\n"
				  "10 sh /bin/sh /bin/sh+1500\n"
				  "10 sh /bin/sh /bin/sh+1800\n"
				  "10 sh /bin/sh /bin/sh+1fff\n"
				  "10 sh /bin/sh /lib/b+170\n"
				  "10 sh /bin/sh anon (tgid:10)+2500\n");
}

TEST(anonymous_code_is_one_image_under_all_its_names)
{
	static const char *const names[] = { "//anon", "", "[anon:v8]",
					     "/anon_hugepage (deleted)" };
	struct pipeline *pipeline = start_with_shell();

	for (uint64_t i = 0; i < OP_COUNT_OF(names); i++) {
		feed_mapping(pipeline, 10, 0x5000 + i, 0x5001 + i, 0x700, names[i]);
		feed_sample(pipeline, 10, 10, 0x5000 + i);
	}
	pipeline_expect(pipeline, "10 sh /bin/sh anon (tgid:10)+5000\n"
				  "10 sh /bin/sh anon (tgid:10)+5001\n"
				  "10 sh /bin/sh anon (tgid:10)+5002\n"
				  "10 sh /bin/sh anon (tgid:10)+5003\n");
}

TEST(a_task_outlasts_its_exit_and_a_reused_pid_starts_clean)
{
	struct pipeline *pipeline = start_with_shell();

	feed_fork(pipeline, 10, 11, 11);
	feed_exec(pipeline, 11, "ls");
	feed_mapping(pipeline, 11, 0x8000, 0x9000, 0, "/bin/ls");
	feed(pipeline, (struct op_record){ OP_RECORD_EXIT, .pid = 11, .tid = 11 });
	feed_sample(pipeline, 11, 11, KERNEL_TEXT + 1);
	feed_fork(pipeline, 10, 11, 11);
	feed_sample(pipeline, 11, 11, 0x8000);
	pipeline_expect(pipeline, "11 ls /bin/ls vmlinux+1\n"
				  "11 sh /bin/sh [unknown]+8000\n");
}

TEST(odd_pids_each_get_a_label)
{
	struct pipeline *pipeline = start_with_shell();

	feed_sample(pipeline, 0, 0, KERNEL_TEXT);
	feed_sample(pipeline, -1, -1, KERNEL_TEXT);
	feed_sample(pipeline, 10, -1, KERNEL_TEXT);
	feed_sample(pipeline, 99, 99, 0x2000);
	pipeline_expect(pipeline, "-1 [exiting] [exiting] vmlinux+0\n"
				  "0 swapper vmlinux vmlinux+0\n"
				  "10 sh /bin/sh vmlinux+0\n"
				  "99 [unknown] [unknown] [unknown]+2000\n");
}

TEST(pid_0_in_a_pid_namespace_is_not_called_the_kernel)
{
	write_link("proc/self/ns/pid", "pid:[4026532999]");

	struct pipeline *pipeline = pipeline_start();

	feed_sample(pipeline, 0, 0, 0x2000);
	pipeline_expect(pipeline, "0 [outside] [outside this pid namespace] [unknown]+2000\n");
}

TEST(after_a_gap_only_what_has_not_changed_names_earlier_samples)
{
	fake_process(11, "sh", "/bin/sh", SHELL_MAPS);

	struct pipeline *pipeline = start_with_shell();

	fake_process(10, "sh", "/bin/sh", SHELL_MAPS "5000-6000 r-xp 0 08:01 6 /lib/new\n");
	fake_process(11, "cc", "/bin/cc", "2000-3000 r-xp 0 08:01 7 /bin/cc\n");
	feed(pipeline, (struct op_record){ .kind = OP_RECORD_GAP });
	for (uint64_t round = 0; round < 2; round++) {
		feed_sample(pipeline, 10, 10, 0x2000 + round);
		feed_sample(pipeline, 10, 10, 0x5000 + round);
		feed_sample(pipeline, 11, 11, 0x2000 + round);
		pipeline->time = op_record_clock();
	}
	pipeline_expect(pipeline, "10 sh /bin/sh /bin/sh+1000\n"
				  "10 sh /bin/sh /bin/sh+1001\n"
				  "10 sh /bin/sh /lib/new+1\n"
				  "10 sh /bin/sh [unknown]+5000\n"
				  "11 [unknown] [unknown] [unknown]+2000\n"
				  "11 cc /bin/cc /bin/cc+1\n");
}

TEST(loss_and_throttling_reach_the_ledger)
{
	struct pipeline *pipeline = pipeline_start();

	feed(pipeline, (struct op_record){ OP_RECORD_LOST_SAMPLES, .lost = 7 });
	feed(pipeline, (struct op_record){ OP_RECORD_THROTTLE, .cpu = 2, .pid = 0 });
	pipeline->time += OP_SECOND - 1;
	feed(pipeline, (struct op_record){ OP_RECORD_UNTHROTTLE, .cpu = 2, .pid = 7 });
	feed(pipeline, (struct op_record){ OP_RECORD_THROTTLE, .cpu = 1, .pid = 7 });
	pipeline->time += 2 * OP_MILLISECOND - 2;
	feed(pipeline, (struct op_record){ OP_RECORD_UNTHROTTLE, .cpu = 0 });
	feed(pipeline, (struct op_record){ OP_RECORD_UNTHROTTLE, .cpu = 1 });

	struct op_ledger ledger = pipeline_expect(pipeline, "");

	assert_int_equal(ledger.counts[OP_LOST], 7);
	assert_int_equal(ledger.counts[OP_THROTTLED_NS], 2 * OP_MILLISECOND);
	assert_int_equal(ledger.counts[OP_IDLE_THROTTLED_NS], OP_SECOND);
}

TEST(a_level_that_the_pmu_cannot_exclude_is_filtered_out)
{
	struct pipeline *pipeline = pipeline_start();

	pipeline->event.setup.counts_both_levels = true;
	feed_sample(pipeline, 10, 10, 0x1000);
	feed_sample(pipeline, 10, 10, KERNEL_TEXT + 1);

	struct op_ledger ledger = pipeline_expect(pipeline, "10 [unknown] [unknown] vmlinux+1\n");

	assert_int_equal(ledger.counts[OP_FILTERED], 1);
}

TEST(each_window_takes_its_own_part_of_an_events_time)
{
	struct pipeline *pipeline = pipeline_start();

	pipeline->event_time = (struct op_event_time){ 1000, 250 };
	op_aggregator_flush(pipeline->aggregator, pipeline->time);
	op_aggregator_clear_totals(pipeline->aggregator);
	pipeline->event_time = (struct op_event_time){ 1600, 550 };
	op_aggregator_flush(pipeline->aggregator, pipeline->time);

	struct op_event_time second = op_aggregator_totals(pipeline->aggregator).times[0];

	assert_int_equal(second.enabled_ns, 600);
	assert_int_equal(second.running_ns, 300);
	pipeline_expect(pipeline, "");
}

TEST(a_short_last_window_is_scaled_by_all_the_time_that_its_samples_span)
{
	struct pipeline *pipeline = pipeline_start();
	uint64_t start = pipeline->time;

	/* The event has a counter for half of the time. Its first window is closed 100 ms late. */
	op_aggregator_start(pipeline->aggregator, start);
	pipeline->time = start + 1000 * OP_MILLISECOND;
	pipeline->event_time = (struct op_event_time){ 1000000, 500000 };
	op_aggregator_flush(pipeline->aggregator, start + 900 * OP_MILLISECOND);
	op_aggregator_clear_totals(pipeline->aggregator);

	/* In the 4 ms that remain, it hardly has a turn. */
	pipeline->time += 4 * OP_MILLISECOND;
	pipeline->event_time = (struct op_event_time){ 1004000, 500100 };
	op_aggregator_flush(pipeline->aggregator, pipeline->time);

	struct op_event_time last = op_aggregator_totals(pipeline->aggregator).times[0];

	assert_int_equal(last.enabled_ns, 104000);
	assert_int_equal(last.running_ns, 50100);
	pipeline_expect(pipeline, "");
}

TEST(a_fork_that_names_itself_as_its_parent_does_no_harm)
{
	struct pipeline *pipeline = pipeline_start();

	feed_fork(pipeline, 7, 7, 7);
	feed_sample(pipeline, 7, 7, 0x10);
	pipeline_expect(pipeline, "7 [unknown] [unknown] [unknown]+10\n");
}

TEST(with_whole_cpus_only_the_target_and_what_it_forks_are_recorded)
{
	struct pipeline *pipeline = start_with_shell();

	pipeline->source.has_outsiders = true;
	feed_fork(pipeline, 10, 11, 11);
	feed_fork(pipeline, 20, 21, 21);
	feed_exec(pipeline, 21, "other");
	feed_mapping(pipeline, 21, 0x2000, 0x3000, 0, "/bin/other");
	feed_sample(pipeline, 21, 21, 0x2000);
	feed_sample(pipeline, 11, 11, 0x2001);

	/* The kernel sends an exit record before the exec of a setuid program. */
	feed(pipeline, (struct op_record){ OP_RECORD_EXIT, .pid = 11, .tid = 11 });
	feed_exec(pipeline, 11, "su");
	feed_mapping(pipeline, 11, 0x2000, 0x3000, 0, "/bin/su");
	feed_sample(pipeline, 11, 11, 0x2002);

	/* An outsider's child gets the same pid. */
	feed(pipeline, (struct op_record){ OP_RECORD_EXIT, .pid = 11, .tid = 11 });
	feed_fork(pipeline, 20, 11, 11);
	feed_exec(pipeline, 11, "other");
	feed_sample(pipeline, 11, 11, KERNEL_TEXT);
	pipeline_expect(pipeline, "11 sh /bin/sh /bin/sh+1001\n"
				  "11 su /bin/su /bin/su+2\n");
}

TEST(equal_samples_of_wall_time_still_fill_a_window)
{
	enum { EXCESS = 5 };

	fake_process(10, "sh", "/bin/sh", SHELL_MAPS);

	struct pipeline *pipeline = pipeline_start_wall_time();

	feed_sample(pipeline, 10, 10, 0x2000);
	assert_false(op_aggregator_needs_census(pipeline->aggregator, op_record_clock()));
	for (size_t i = 1; i < OP_LARGEST_WINDOW + EXCESS; i++)
		feed_sample(pipeline, 10, 10, 0x2000);
	assert_true(op_aggregator_needs_census(pipeline->aggregator, op_record_clock()));
	assert_int_equal(op_aggregator_totals(pipeline->aggregator).ledger.counts[OP_DROPPED],
			 EXCESS);
	pipeline_end(pipeline);
}

static char *find_no_cgroup(const struct op_host *host, int32_t tid, uint64_t id)
{
	(void)host;
	(void)tid;
	(void)id;
	return NULL;
}

static void list_one_cgroup(const struct op_host *host, op_cgroup_handler *handle, void *context)
{
	(void)host;
	handle(context, 1, "/");
}

TEST(removed_cgroups_are_forgotten_even_after_a_listing)
{
	enum { MANY = 5000 };
	struct op_host host = op_live_host(".");
	op_auto(op_cgroup_paths_deinit) struct op_cgroup_paths paths = { .host = &host };

	host.cgroup_of_task = find_no_cgroup;
	host.list_cgroups = list_one_cgroup;
	for (uint64_t id = 2; id < MANY; id++)
		op_cgroup_paths_add(&paths, id, "/gone");
	assert_string_equal(op_cgroup_paths_get(&paths, 1, 10), "/");
	op_cgroup_paths_prune(&paths);
	assert_int_equal(paths.known.count, 0);
}
