#include "pp/push/upload.h"

#include <sys/random.h>

#include "pp/load/idle.h"
#include "pp/model/build.h"
#include "pp/model/scripts.h"
#include "pp/model/stack.h"
#include "pp/names/resolve.h"
#include "pp/source/fleet/row_binary.h"
#include "pp/source/segments/select.h"

enum { MOST_REMEMBERED = 1024 * 1024, MOST_WARNINGS = 12 };

struct known_stack {
	struct op_stack_node_key key; /* with the sampled location */
	uint64_t id;
};

struct row_key {
	uint64_t stack;
	uint32_t origin;
	uint32_t window;
};

struct row {
	struct row_key key;
	const struct op_profile_sample *first;
	struct op_amount amount;
};

struct upload {
	struct op_uploader *uploader;
	struct op_profile profile;
	const struct op_segment *segment;
	const struct op_window_info *windows;
	size_t window_count;
	uint64_t session;
	uint64_t run;
	uint64_t first_id; /* the first window's; the others count on from it */
	OP_VECTOR(uint64_t) event_ids; /* by the profile's index */

	uint64_t *function_ids; /* by symbol; 0 until known */
	OP_TABLE(struct known_stack) known_stacks;
	OP_TABLE(struct row) rows;
	struct op_inline_frames frames;
	struct op_buffer stack_content;

	struct op_buffer function_rows;
	struct op_buffer stack_rows;
	struct op_buffer sample_rows;
	struct op_buffer window_rows;
};

void op_uploader_deinit(struct op_uploader *uploader)
{
	op_table_deinit(&uploader->sent);
}

static uint64_t id_of(const struct op_buffer *bytes)
{
	return op_digest_bytes(bytes->items, bytes->count).low ?: 1;
}

/* Adds a row of the day, the id and the content, unless the server has it. */
static void define(struct upload *upload, struct op_buffer *rows, uint64_t id,
		   const struct op_buffer *content)
{
	size_t before = upload->uploader->sent.count;

	op_table_get(&upload->uploader->sent, &id);
	if (upload->uploader->sent.count == before)
		return;
	op_fleet_put_date(rows, upload->windows[0].start_ns);
	op_fleet_put_number(rows, id);
	op_buffer_append(rows, content->items, content->count);
}

/* JIT code is named after its process id, which means nothing across hosts. */
static const char *image_name(const struct op_image *image)
{
	return op_image_traits(image->kind)->is_per_process ? "anon" : image->path;
}

/* A function has the same id in every build, unless its name is made from its address. */
static uint64_t function_id(struct upload *upload, uint32_t index)
{
	const struct op_symbol *symbol = &upload->profile.symbols.items[index];
	const struct op_image *image = &upload->profile.images.items[symbol->key.image].image;
	auto_buffer struct op_buffer content = { 0 };

	if (upload->function_ids[index])
		return upload->function_ids[index];
	op_buffer_put_fixed(&content, symbol->key.kind, 1);
	op_buffer_put_fixed(&content, image->kind, 1);
	op_fleet_put_string(&content, image_name(image));
	op_fleet_put_string(&content, symbol->raw_name);

	size_t size = content.count;

	if (symbol->key.kind == OP_SYMBOL_STRIPPED)
		op_buffer_append(&content, image->id.bytes, image->id.size);
	upload->function_ids[index] = id_of(&content);
	content.count = size;
	op_fleet_put_string(&content, symbol->name);
	define(upload, &upload->function_rows, upload->function_ids[index], &content);
	return upload->function_ids[index];
}

static uint64_t stack_id(struct upload *upload, const struct op_profile_sample *sample)
{
	const struct op_profile *profile = &upload->profile;
	struct op_stack_node_key key = { sample->key.stack, sample->key.location };
	struct known_stack *known = op_table_get(&upload->known_stacks, &key);

	if (known->id)
		return known->id;

	uint32_t root = op_expand_stack(profile, sample, &upload->frames);
	struct op_buffer *content = &upload->stack_content;

	content->count = 0;
	op_buffer_put_fixed(content, root, 1);
	op_buffer_put_varint(content, upload->frames.count);
	op_each (frame, &upload->frames)
		op_fleet_put_number(content, function_id(upload, op_frame_symbol(profile, *frame)));
	known->id = id_of(content);
	define(upload, &upload->stack_rows, known->id, content);
	return known->id;
}

/* Encodes the event as a run that has only this event, and returns the description's id. */
static uint64_t describe_event(const struct op_event *event, struct op_buffer *description)
{
	struct op_event copy = *event;

	description->count = 0;
	op_run_encode(&(struct op_run){ .events = { &copy, 1, 1 } }, description);
	return id_of(description);
}

static void put_sample_row(struct upload *upload, const struct row *row)
{
	struct op_profile *profile = &upload->profile;
	const struct op_origin_key *origin = &profile->origins.items[row->key.origin].key;
	uint64_t start_ns = upload->windows[row->key.window].start_ns;
	const struct op_location *location =
		&profile->locations.items[op_native_location(profile, row->first)];
	struct op_buffer *out = &upload->sample_rows;

	op_fleet_put_date(out, start_ns);
	op_fleet_put_date_time(out, start_ns / OP_HOUR * OP_HOUR);
	op_fleet_put_date_time(out, start_ns);
	op_fleet_put_number(out, upload->run);
	op_fleet_put_number(out, upload->first_id + row->key.window);
	op_fleet_put_string(out, upload->segment->run.host);
	op_fleet_put_string(out, profile->events.items[origin->event].event.name);
	op_fleet_put_number(out, upload->event_ids.items[origin->event]);
	op_fleet_put_string(out, op_string_pool_text(&profile->strings, origin->application));
	op_fleet_put_string(out, op_string_pool_text(&profile->strings, origin->comm));
	op_fleet_put_string(out, op_string_pool_text(&profile->strings, origin->cgroup));
	op_fleet_put_string(out, image_name(&profile->images.items[location->key.image].image));
	op_buffer_put_fixed(out, !(origin->flags & OP_ORIGIN_NOT_SEPARATE), 1);
	op_buffer_put_fixed(out, op_sample_is_idle(profile, row->first), 1);
	op_fleet_put_number(out, function_id(upload, location->symbol));
	op_fleet_put_number(out, row->key.stack);
	op_fleet_put_number(out, row->amount.count);
	op_fleet_put_number(out, row->amount.weight);
}

static void put_sample_rows(struct upload *upload)
{
	auto_buffer struct op_buffer description = { 0 };

	op_each (event, &upload->profile.events)
		op_vector_push(&upload->event_ids, describe_event(&event->event, &description));
	op_each (sample, &upload->profile.samples) {
		struct row_key key = { stack_id(upload, sample), sample->key.origin,
				       sample->key.slice };
		struct row *row = op_table_get(&upload->rows, &key);

		row->first = row->first ?: sample;
		op_amount_add(&row->amount, sample->amount);
	}
	op_each (row, &upload->rows)
		put_sample_row(upload, row);
}

/* A window may store times for fewer events than its run has. */
static struct op_event_time event_time(const struct op_segment *segment,
				       const struct op_window_info *window, size_t event)
{
	if (event >= window->event_time_count)
		return (struct op_event_time){ 0 };
	return segment->event_times.items[window->first_event_time + event];
}

static void put_events(const struct upload *upload, const struct op_window_info *window,
		       struct op_buffer *out)
{
	const struct op_event_list *events = &upload->segment->run.events;
	auto_buffer struct op_buffer description = { 0 };

	op_buffer_put_varint(out, events->count);
	op_each (event, events)
		op_fleet_put_number(out, describe_event(event, &description));
	op_buffer_put_varint(out, events->count);
	op_each (event, events) {
		describe_event(event, &description);
		op_buffer_put_bytes(out, description.items, description.count);
	}
	op_buffer_put_varint(out, events->count);
	for (size_t i = 0; i < events->count; i++)
		op_fleet_put_number(out, event_time(upload->segment, window, i).enabled_ns);
	op_buffer_put_varint(out, events->count);
	for (size_t i = 0; i < events->count; i++)
		op_fleet_put_number(out, event_time(upload->segment, window, i).running_ns);
}

static void put_window_row(struct upload *upload, size_t index)
{
	const struct op_window_info *window = &upload->windows[index];
	const struct op_run *run = &upload->segment->run;
	const struct op_words *warnings = &upload->profile.provenance.warnings;
	struct op_buffer *out = &upload->window_rows;

	op_fleet_put_date(out, window->start_ns);
	op_fleet_put_date_time(out, window->start_ns);
	op_fleet_put_number(out, upload->session);
	op_fleet_put_number(out, upload->run);
	op_buffer_put_fixed(out, run->number, sizeof(uint32_t));
	op_fleet_put_number(out, upload->first_id + index);
	op_fleet_put_number(out, window->first_sequence);
	op_buffer_put_fixed(out, window->last_sequence - window->first_sequence + 1,
			    sizeof(uint32_t));
	op_fleet_put_number(out, window->start_ns);
	op_fleet_put_number(out, window->end_ns);
	op_fleet_put_string(out, run->host);
	op_fleet_put_strings(out, upload->uploader->labels);
	op_fleet_put_string(out, run->cpu_name);
	op_fleet_put_string(out, run->architecture);
	op_fleet_put_string(out, run->kernel_release);
	op_buffer_put_varint(out, OP_LEDGER_ITEMS);
	for (size_t item = 0; item < OP_LEDGER_ITEMS; item++)
		op_fleet_put_number(out, window->ledger.counts[item]);
	op_buffer_put_varint(out, OP_MIN(warnings->count, (size_t)MOST_WARNINGS + 1));
	for (size_t i = 0; i < warnings->count && i <= MOST_WARNINGS; i++)
		op_fleet_put_string(
			out,
			i < MOST_WARNINGS ?
				warnings->items[i] :
				"there are more warnings; opreport --stats on the host shows all");
	put_events(upload, window, out);
}

/* The windows' rows are sent last, because reports ignore the other rows until those are there. */
static int send_rows(struct upload *upload, struct op_error *err)
{
	struct op_uploader *uploader = upload->uploader;
	struct op_server *server = uploader->fleet->server;
	uint64_t day = upload->windows[0].start_ns / OP_DAY;

	if (getrandom(&upload->first_id, sizeof(upload->first_id), 0) < 0)
		return op_fail_os(err, errno, "cannot get a random number");
	if (uploader->day != day || uploader->sent.count > MOST_REMEMBERED)
		op_table_clear(&uploader->sent);
	uploader->day = day;
	upload->function_ids = op_alloc(upload->profile.symbols.count, sizeof(uint64_t));
	put_sample_rows(upload);
	for (size_t i = 0; i < upload->window_count; i++)
		put_window_row(upload, i);

	if (op_server_insert(server, "functions", &upload->function_rows, err) < 0 ||
	    op_server_insert(server, "stacks", &upload->stack_rows, err) < 0 ||
	    op_server_insert(server, "samples", &upload->sample_rows, err) < 0 ||
	    op_server_insert(server, "windows", &upload->window_rows, err) < 0) {
		op_table_clear(&uploader->sent);
		return -1;
	}
	uploader->destination->windows += upload->window_count;
	op_each (row, &upload->rows)
		uploader->destination->samples += row->amount.count;
	op_destination_log_warnings(uploader->destination, &upload->profile.provenance.warnings);
	return 0;
}

static void upload_deinit(struct upload *upload)
{
	op_profile_deinit(&upload->profile);
	op_vector_deinit(&upload->event_ids);
	free(upload->function_ids);
	op_table_deinit(&upload->known_stacks);
	op_table_deinit(&upload->rows);
	op_vector_deinit(&upload->frames);
	op_buffer_deinit(&upload->stack_content);
	op_buffer_deinit(&upload->function_rows);
	op_buffer_deinit(&upload->stack_rows);
	op_buffer_deinit(&upload->sample_rows);
	op_buffer_deinit(&upload->window_rows);
}

int op_upload_windows(struct op_uploader *uploader, const struct op_window_range *range,
		      struct op_error *err)
{
	const struct op_open_session *session = range->session;
	struct op_segment *segment = range->segment;
	op_auto(upload_deinit) struct upload upload = {
		.uploader = uploader,
		.segment = segment,
		.windows = segment->windows.items + range->first,
		.window_count = range->count,
		.session = op_fleet_session_id(&session->manifest),
		.run = op_fleet_run_id(&segment->run),
	};
	struct op_profile *profile = &upload.profile;

	if (op_select_windows(profile, uploader->query, session, segment, range->first,
			      range->count, err) < 0)
		return -1;
	if (profile->provenance.unreadable || segment->damaged_blocks)
		op_profile_warn(profile, "%s was damaged when it was sent", session->path);
	op_warn_about_run(profile, session, op_manifest_run(&session->manifest, range->info->run));
	op_resolve_names(profile, uploader->query);
	return op_window_range_check_read(range, err) < 0 ? -1 : send_rows(&upload, err);
}
