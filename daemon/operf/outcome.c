#include "daemon/operf/outcome.h"

#include "daemon/common/next_command.h"
#include "daemon/host/live/proc.h"
#include "libop/session/read/diagnosis.h"
#include "libutil/log.h"
#include "libutil/units.h"

/* A server's work is often done by children that it started long ago. */
static void mention_children(const struct op_plan *plan)
{
	auto_vector struct op_pids followed = { 0 };
	auto_vector struct op_pids family = { 0 };

	if (plan->target.kind != OP_TARGET_PROCESS)
		return;
	op_plan_list_processes(plan, &followed);
	op_each (pid, &followed)
		op_vector_push(&family, *pid);
	op_proc_add_descendants("", &family, 0);

	size_t left_out = family.count - followed.count;

	if (left_out)
		op_log("%zu %s there before the recording, and left out; --children takes %s in",
		       left_out, op_plural(left_out, "child process was", "child processes were"),
		       op_plural(left_out, "it", "them"));
}

void op_print_outcome(const struct op_recording_request *request, const struct op_plan *plan,
		      const struct op_recording_outcome *outcome)
{
	const struct op_ledger *ledger = &outcome->ledger;
	uint64_t elapsed = outcome->elapsed_ns;
	auto_words struct op_words events = { 0 };
	auto_words struct op_words losses = { 0 };

	if (!request->takes_children)
		mention_children(plan);
	op_each (event, &plan->events)
		op_vector_push(&events, op_event_summary(event));
	op_describe_losses(ledger, &losses);
	op_each (loss, &losses)
		op_log("%s", *loss);

	auto_free char *event_text = op_words_join(&events, ", ");
	auto_free char *next_line = op_next_command(request->session_dir);

	if (ledger->counts[OP_STORED]) {
		op_log("recorded %s (%s) in %s; next: %s",
		       op_show_samples(ledger->counts[OP_STORED]).text, event_text,
		       op_show_time(elapsed).text, next_line);
	} else if (!elapsed) {
		op_log("recorded no samples: it was over before --delay had passed");
	} else if (!outcome->has_sampled) {
		op_log("recorded no samples: it was paused from start to end");
	} else if (outcome->missed_start_trigger) {
		op_log("recorded no samples: sampling never began");
	} else if (op_triggers_given(&request->triggers) && !op_ledger_missing(ledger)) {
		op_log("recorded no samples: too little ran between the triggers; raise "
		       "--frequency%s",
		       request->triggers.repeat ? "" : ", or see --trigger-code-repeat");
	} else if (!op_ledger_missing(ledger)) {
		bool is_of_command = plan->target.kind == OP_TARGET_COMMAND;
		auto_free char *reason =
			op_explain_no_samples(&plan->events, elapsed,
					      is_of_command ? outcome->command_cpu_ns : 0, ledger);

		op_log("recorded no samples: %s", reason);
	}
}
