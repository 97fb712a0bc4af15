#include "pp/model/profile.h"

static void baseline_deinit(struct op_baseline *baseline)
{
	op_vector_deinit(&baseline->columns);
	op_provenance_deinit(&baseline->provenance);
	op_each (event, &baseline->events)
		op_event_deinit(&event->event);
	op_vector_deinit(&baseline->events);
	op_table_deinit(&baseline->slices);
	op_vector_deinit(&baseline->runs);
	op_vector_deinit(&baseline->pairs);
}

void op_profile_deinit(struct op_profile *profile)
{
	op_provenance_deinit(&profile->provenance);
	op_string_pool_deinit(&profile->strings);
	op_each (event, &profile->events)
		op_event_deinit(&event->event);
	op_vector_deinit(&profile->events);
	op_each (image, &profile->images) {
		if (image->jit)
			op_jit_code_deinit(image->jit);
		free(image->jit);
	}
	op_table_deinit(&profile->images);
	op_table_deinit(&profile->symbols);
	op_table_deinit(&profile->locations);
	op_vector_deinit(&profile->inlined);
	op_table_deinit(&profile->script_places);
	op_table_deinit(&profile->stacks);
	op_table_deinit(&profile->origins);
	op_table_deinit(&profile->slices);
	op_vector_deinit(&profile->samples);
	op_table_deinit(&profile->tasks.processes);
	op_table_deinit(&profile->tasks.threads);
	op_table_deinit(&profile->wakeups);
	op_table_deinit(&profile->branches);
	op_table_deinit(&profile->straight_runs);
	op_vector_deinit(&profile->arcs);
	op_vector_deinit(&profile->columns);
	baseline_deinit(&profile->baseline);
}

const char *op_sample_application(const struct op_profile *profile,
				  const struct op_profile_sample *sample)
{
	uint32_t application = op_sample_origin(profile, sample)->key.application;

	if (application == OP_NO_APPLICATION)
		return op_sample_image(profile, sample)->label;
	return op_string_pool_text(&profile->strings, application);
}
