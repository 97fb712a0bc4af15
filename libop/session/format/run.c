#include "libop/session/format/run.h"

#include <sys/utsname.h>

#include "libop/event/catalogue.h"
#include "libop/session/format/attributes.h"
#include "libop/session/format/block.h"
#include "libutil/file.h"

enum { LEVEL_KERNEL = 1, LEVEL_USER = 2 };

/*
 * The features that this version reads correctly, up to the NULL. Data that an earlier reader would
 * misread gets a name here, and the collector lists that name in each run that has such data.
 */
static const char *const known_features[] = { OP_WALL_FEATURE, NULL };

static void name_cpu(struct op_run *run, const char *model_name)
{
	auto_catalogue struct op_catalogue catalogue = { 0 };
	struct op_error ignored;

	run->cpu_name = op_strdup(model_name);
	if (op_catalogue_load(&catalogue, "", &ignored) < 0)
		return;
	run->cpu_type = op_strdup(catalogue.kinds.items[0].type.directory);

	/* On ARM, /proc/cpuinfo has part numbers and no model name. */
	if (op_after_prefix(run->cpu_type, "arm/")) {
		free(run->cpu_name);
		run->cpu_name = op_catalogue_cpu_name(&catalogue);
	}
}

void op_run_describe_machine(struct op_run *run)
{
	auto_vector struct op_cpu_list online = { 0 };
	struct op_cpu_info cpu = op_cpu_identify("");
	struct utsname system = { 0 };
	struct op_error ignored;

	uname(&system);
	op_cpu_list_read("", "online", &online, &ignored);
	run->writer = op_format("%s %s", program_invocation_short_name, PACKAGE_VERSION);
	run->host = op_strdup(system.nodename);
	run->architecture = op_strdup(system.machine);
	run->kernel_release = op_strdup(system.release);
	run->boot_id = op_read_setting("", "/proc/sys/kernel/random/boot_id");
	name_cpu(run, cpu.name);
	run->cpu_khz = cpu.khz;
	run->cpu_count = (uint32_t)online.count;
}

void op_notice_list_deinit(struct op_notice_list *notices)
{
	op_each (notice, notices)
		free(notice->text);
	op_vector_deinit(notices);
}

void op_run_deinit(struct op_run *run)
{
	free(run->writer);
	free(run->host);
	free(run->architecture);
	free(run->kernel_release);
	free(run->boot_id);
	free(run->cpu_name);
	free(run->cpu_type);
	free(run->command_line);
	free(run->vmlinux);
	op_event_list_deinit(&run->events);
	op_notice_list_deinit(&run->notices);
	op_words_deinit(&run->features);
	op_buffer_deinit(&run->attributes);
	*run = (struct op_run){ 0 };
}

static void encode_event(const struct op_event *event, struct op_buffer *payload)
{
	auto_buffer struct op_buffer record = { 0 };

	op_buffer_put_string(&record, event->name);
	op_buffer_put_string(&record, event->description);
	op_buffer_put_varint(&record, event->type);
	op_buffer_put_varint(&record, event->config);
	op_buffer_put_varint(&record, event->unit_mask);
	op_buffer_put_varint(&record, event->period);
	op_buffer_put_varint(&record, event->frequency);
	op_buffer_put_varint(&record,
			     (event->kernel ? LEVEL_KERNEL : 0) | (event->user ? LEVEL_USER : 0));
	op_buffer_put_string(&record, event->replaced_name);
	op_buffer_put_varint(&record, event->replaced_count);
	op_buffer_put_string(&record, event->mask_name);
	op_buffer_put_string(&record, event->mask_description);
	op_buffer_put_varint(&record, event->meaning);

	/* A fleet identifies an event by a hash of these bytes, so defaults are left out. */
	if (event->config1 || event->config2 || event->unit) {
		op_buffer_put_varint(&record, event->config1);
		op_buffer_put_varint(&record, event->config2);
		op_buffer_put_string(&record, event->unit);
	}
	op_buffer_put_bytes(payload, record.items, record.count);
}

static char *decode_optional_string(struct op_cursor *record)
{
	const char *text = op_cursor_string(record);

	return *text ? op_strdup(text) : NULL;
}

static void decode_event(struct op_cursor *payload, struct op_run *run)
{
	struct op_event *event = op_vector_add(&run->events);
	struct op_cursor record = op_cursor_bytes(payload);

	event->name = op_strdup(op_cursor_string(&record));
	event->description = op_strdup(op_cursor_string(&record));
	event->type = (uint32_t)op_cursor_varint(&record);
	event->config = op_cursor_varint(&record);
	event->unit_mask = op_cursor_varint(&record);
	event->period = op_cursor_varint(&record);
	event->frequency = op_cursor_varint(&record);

	uint64_t levels = op_cursor_varint(&record);

	event->kernel = levels & LEVEL_KERNEL;
	event->user = levels & LEVEL_USER;
	run->has_unknown_data |= (levels & ~(uint64_t)(LEVEL_KERNEL | LEVEL_USER)) != 0;
	event->replaced_name = decode_optional_string(&record);
	event->replaced_count = op_cursor_varint(&record);
	if (record.left) {
		event->mask_name = decode_optional_string(&record);
		event->mask_description = decode_optional_string(&record);
		event->meaning = op_cursor_below(&record, UINT8_MAX);
	}
	if (record.left) {
		event->config1 = op_cursor_varint(&record);
		event->config2 = op_cursor_varint(&record);
		event->unit = decode_optional_string(&record);
	}
	op_end_record(&record, payload, &run->has_unknown_data);
}

void op_run_encode(const struct op_run *run, struct op_buffer *payload)
{
	op_buffer_put_varint(payload, run->number);
	op_buffer_put_varint(payload, run->target);
	op_buffer_put_varint(payload, run->separation);
	op_buffer_put_varint(payload, run->cpu_count);
	op_buffer_put_varint(payload, run->cpu_khz);
	op_buffer_put_varint(payload, run->window_ns);
	op_buffer_put_varint(payload, run->start_ns);
	op_buffer_put_varint(payload, run->end_ns);
	op_buffer_put_varint(payload, run->command_cpu_ns);
	op_buffer_put_string(payload, run->writer);
	op_buffer_put_string(payload, run->host);
	op_buffer_put_string(payload, run->architecture);
	op_buffer_put_string(payload, run->kernel_release);
	op_buffer_put_string(payload, run->boot_id);
	op_buffer_put_string(payload, run->cpu_name);
	op_buffer_put_string(payload, run->command_line);
	op_buffer_put_string(payload, run->vmlinux);
	op_buffer_put_varint(payload, run->events.count);
	op_each (event, &run->events)
		encode_event(event, payload);
	op_buffer_put_varint(payload, run->notices.count);
	op_each (notice, &run->notices) {
		op_buffer_put_varint(payload, notice->level);
		op_buffer_put_string(payload, notice->text);
	}
	op_buffer_put_string(payload, run->cpu_type);
	if (!run->features.count && !run->attributes.count)
		return;
	op_buffer_put_varint(payload, run->features.count);
	op_each (feature, &run->features)
		op_buffer_put_string(payload, *feature);
	op_buffer_put_bytes(payload, run->attributes.items, run->attributes.count);
}

static void decode_features_and_attributes(struct op_cursor *payload, struct op_run *run)
{
	for (uint32_t left = op_cursor_count(payload); left && !payload->failed; left--)
		op_words_add(&run->features, op_cursor_string(payload));

	struct op_cursor attributes = op_cursor_bytes(payload);

	if (op_attributes_are_valid(attributes, 0))
		op_buffer_append(&run->attributes, attributes.at, attributes.left);
	else
		op_cursor_fail(payload);
}

bool op_run_decode(struct op_cursor *payload, struct op_run *run)
{
	*run = (struct op_run){ 0 };
	run->number = op_cursor_below(payload, UINT32_MAX);
	run->target = op_cursor_below(payload, UINT8_MAX);
	run->separation = (unsigned)op_cursor_varint(payload);
	run->cpu_count = (uint32_t)op_cursor_varint(payload);
	run->cpu_khz = op_cursor_varint(payload);
	run->window_ns = op_cursor_varint(payload);
	run->start_ns = op_cursor_varint(payload);
	run->end_ns = op_cursor_varint(payload);
	run->command_cpu_ns = op_cursor_varint(payload);
	run->writer = op_strdup(op_cursor_string(payload));
	run->host = op_strdup(op_cursor_string(payload));
	run->architecture = op_strdup(op_cursor_string(payload));
	run->kernel_release = op_strdup(op_cursor_string(payload));
	run->boot_id = op_strdup(op_cursor_string(payload));
	run->cpu_name = op_strdup(op_cursor_string(payload));
	run->command_line = op_strdup(op_cursor_string(payload));
	run->vmlinux = op_strdup(op_cursor_string(payload));

	/* Windows have arrays of this size, so a run with more events counts as damaged. */
	uint32_t event_count = op_cursor_below(payload, OP_MAX_EVENTS + 1);

	for (uint32_t left = event_count; left && !payload->failed; left--)
		decode_event(payload, run);
	for (uint32_t left = op_cursor_count(payload); left && !payload->failed; left--) {
		struct op_notice *notice = op_vector_add(&run->notices);
		uint64_t level = op_cursor_varint(payload);

		notice->level = level <= OP_REASON ? (enum op_notice_level)level : OP_WARNING;
		run->has_unknown_data |= level > OP_REASON;
		notice->text = op_strdup(op_cursor_string(payload));
	}
	run->cpu_type = op_strdup(payload->left ? op_cursor_string(payload) : "");
	if (payload->left)
		decode_features_and_attributes(payload, run);
	run->has_unknown_data |= payload->left > 0;
	if (payload->failed)
		op_run_deinit(run);
	return !payload->failed;
}

static bool is_known_feature(const char *name)
{
	for (const char *const *known = known_features; *known; known++) {
		if (strcmp(*known, name) == 0)
			return true;
	}
	return false;
}

int op_run_check_features(const struct op_run *run, struct op_error *err)
{
	op_each (feature, &run->features) {
		if (!is_known_feature(*feature))
			return op_fail_as(
				err, OP_ERROR_UNSUPPORTED,
				"it needs a later opscope (feature \"%.64s\"); upgrade to read it",
				*feature);
	}
	return 0;
}

struct op_run op_run_copy(const struct op_run *run)
{
	auto_buffer struct op_buffer encoded = { 0 };
	struct op_run copy;

	op_run_encode(run, &encoded);

	struct op_cursor payload = op_buffer_cursor(&encoded);

	op_run_decode(&payload, &copy);
	copy.has_unknown_data = run->has_unknown_data;
	return copy;
}
