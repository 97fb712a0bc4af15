#include "libop/event/trial.h"

#include "libutil/file.h"

/* KVM cannot start a guest with a mediated PMU while any host event lacks exclude_guest. */
static bool guests_may_own_pmu(void)
{
	static const char *const modules[] = { "/sys/module/kvm_intel", "/sys/module/kvm_amd" };

	for (size_t i = 0; i < OP_COUNT_OF(modules); i++) {
		auto_free char *value =
			op_read_setting(modules[i], "/parameters/enable_mediated_pmu");

		if (value && *value == 'Y')
			return true;
	}
	return false;
}

int op_try_guest_filters(struct op_event *event, op_event_trial *trial, const void *context)
{
	if (op_event_needs_no_pmu(event))
		return trial(context, event);

	bool preferred = guests_may_own_pmu();

	event->setup.excludes_guests = preferred;

	int first_code = trial(context, event);

	if (!op_pmu_objects(first_code))
		return first_code;
	event->setup.excludes_guests = !preferred;

	int code = trial(context, event);

	if (code)
		event->setup.excludes_guests = preferred;
	return op_pmu_objects(code) ? first_code : code;
}

/* These errors mean a lack of resources, not that a kind of core lacks the event. */
static bool is_shortage(int code)
{
	return code == EMFILE || code == ENFILE || code == ENOMEM || code == EBUSY;
}

static int try_one_kind(const struct op_event *event, const struct op_encoding *encoding,
			op_event_trial *trial, const void *context)
{
	op_auto(op_event_deinit) struct op_event alone = op_event_copy(event);

	op_encodings_deinit(&alone.setup.encodings);
	op_encodings_add(&alone.setup.encodings, encoding);
	return trial(context, &alone);
}

int op_try_kinds_of_core(struct op_event *event, op_event_trial *trial, const void *context)
{
	op_auto(op_event_deinit) struct op_event narrowed = op_event_copy(event);
	struct op_encodings *kept = &narrowed.setup.encodings;
	op_auto(op_encodings_deinit) struct op_encodings able = { 0 };
	int code = trial(context, event);

	if (!code || kept->count < 2 || is_shortage(code))
		return code;
	op_each (encoding, kept) {
		if (try_one_kind(&narrowed, encoding, trial, context) == 0)
			op_encodings_add(&able, encoding);
	}
	if (!able.count || able.count == kept->count)
		return code;

	op_encodings_deinit(kept);
	*kept = able;
	able = (struct op_encodings){ 0 };
	op_event_take_first_encoding(&narrowed);
	narrowed.setup.misses_cores = true;
	op_event_deinit(event);
	*event = op_event_copy(&narrowed);
	return trial(context, event);
}

bool op_event_misses_guests(const struct op_event *event)
{
	return event->setup.excludes_guests && access("/sys/module/kvm", F_OK) == 0;
}
