#include "daemon/source/perf_data/description.h"

#include "libutil/escape.h"
#include "libutil/text.h"

enum { LONGEST_BUILD_ID = 20, SHORTEST_BUILD_ID = 8, BUILD_ID_FIELD = 24, UPDATE_OF_NAME = 2 };

void op_perf_description_deinit(struct op_perf_description *description)
{
	op_each (attribute, &description->attributes)
		free(attribute->name);
	op_vector_deinit(&description->attributes);
	op_table_deinit(&description->counters);
	op_table_deinit(&description->build_ids);
	free(description->host);
	free(description->kernel_release);
	free(description->perf_version);
	free(description->architecture);
	free(description->cpu_name);
	free(description->command_line);
}

/* perf_event_attr has grown over time. Its second member gives its size. */
static size_t attribute_size(struct op_cursor attribute)
{
	op_cursor_native32(&attribute);
	return op_cursor_native32(&attribute) ?: PERF_ATTR_SIZE_VER0;
}

void op_perf_add_attribute(struct op_perf_description *description, struct op_cursor attribute,
			   struct op_cursor ids)
{
	size_t size = OP_MIN(attribute_size(attribute), attribute.left);

	if (size < PERF_ATTR_SIZE_VER0 || description->attributes.count == OP_MOST_PERF_ATTRIBUTES)
		return;

	struct op_perf_attribute *added = op_vector_add(&description->attributes);

	op_cursor_copy(&attribute, &added->attr, OP_MIN(size, sizeof(added->attr)));
	added->event = OP_NOT_IMPORTED;
	while (ids.left >= sizeof(uint64_t))
		op_table_get(&description->counters, &(uint64_t){ op_cursor_native64(&ids) })
			->attribute = description->attributes.count - 1;
}

static const char *take_string(struct op_cursor *body)
{
	struct op_cursor text = op_cursor_take_part(body, op_cursor_native32(body));

	return op_cursor_string(&text);
}

static void set_string(char **member, struct op_cursor *body)
{
	const char *text = take_string(body);

	if (*text)
		op_replace_string(member, text);
}

static void set_command_line(struct op_perf_description *description, struct op_cursor body)
{
	auto_words struct op_words words = { 0 };

	for (uint32_t left = op_cursor_native32(&body); left && body.left; left--)
		op_words_add(&words, take_string(&body));
	free(description->command_line);
	description->command_line = op_shell_line((const char *const *)words.items, words.count);
}

/* The events are in the order of the attributes. */
static void set_names(struct op_perf_description *description, struct op_cursor body)
{
	uint32_t count = op_cursor_native32(&body);
	uint32_t size = op_cursor_native32(&body);

	for (size_t i = 0; i < OP_MIN(description->attributes.count, count) && !body.failed; i++) {
		op_cursor_take(&body, size);

		uint64_t ids = op_cursor_native32(&body);

		set_string(&description->attributes.items[i].name, &body);
		op_cursor_take(&body, ids * sizeof(uint64_t));
	}
}

/* Before Linux 5.10, perf padded a short id with zeros, and did not give its size. */
static size_t build_id_size(const uint8_t *field, unsigned misc)
{
	static const uint8_t zeros[4];
	size_t size = LONGEST_BUILD_ID;

	if (misc & OP_PERF_HAS_ID_SIZE)
		return OP_MIN(field[LONGEST_BUILD_ID], size);
	while (size > SHORTEST_BUILD_ID &&
	       memcmp(field + size - sizeof(zeros), zeros, sizeof(zeros)) == 0)
		size -= sizeof(zeros);
	return size;
}

static void add_build_id(struct op_perf_description *description, unsigned misc,
			 struct op_cursor body)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	op_cursor_native32(&body); /* the pid of a guest */

	const uint8_t *field = op_cursor_take(&body, BUILD_ID_FIELD);
	const char *path = op_cursor_string(&body);

	if (body.failed || !build_id_size(field, misc) || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;

	struct op_digest key = op_digest_bytes(path, strlen(path));
	struct op_image_id id = op_image_id_make(OP_ID_BUILD_ID, field, build_id_size(field, misc));
	const struct op_perf_build_id *known = op_table_find(&description->build_ids, &key);

	/*
	 * Two files had this path, as in two containers. We cannot tell them apart, so use neither
	 * id.
	 */
	if (known && !op_image_id_equal(&known->id, &id))
		id = (struct op_image_id){ 0 };
	op_table_get(&description->build_ids, &key)->id = id;
}

static void add_build_ids(struct op_perf_description *description, struct op_cursor body)
{
	struct perf_event_header header;

	while (op_cursor_copy(&body, &header, sizeof(header)), header.size > sizeof(header))
		add_build_id(description, header.misc,
			     op_cursor_take_part(&body, header.size - sizeof(header)));
}

void op_perf_add_feature(struct op_perf_description *description, uint64_t feature,
			 struct op_cursor body)
{
	switch (feature) {
	case OP_PERF_HEADER_BUILD_IDS:
		add_build_ids(description, body);
		break;
	case OP_PERF_HEADER_HOST:
		set_string(&description->host, &body);
		break;
	case OP_PERF_HEADER_KERNEL_RELEASE:
		set_string(&description->kernel_release, &body);
		break;
	case OP_PERF_HEADER_PERF_VERSION:
		set_string(&description->perf_version, &body);
		break;
	case OP_PERF_HEADER_ARCHITECTURE:
		set_string(&description->architecture, &body);
		break;
	case OP_PERF_HEADER_CPU_NAME:
		set_string(&description->cpu_name, &body);
		break;
	case OP_PERF_HEADER_CPU_COUNTS:
		op_cursor_native32(&body); /* with those that are offline */
		description->cpu_count = op_cursor_native32(&body);
		break;
	case OP_PERF_HEADER_COMMAND_LINE:
		set_command_line(description, body);
		break;
	case OP_PERF_HEADER_EVENT_NAMES:
		set_names(description, body);
		break;
	case OP_PERF_HEADER_SAMPLE_TIMES:
		op_cursor_native64(&body); /* the first */
		description->last_sample_time = op_cursor_native64(&body);
		break;
	case OP_PERF_HEADER_CLOCK:
		op_cursor_native64(&body); /* a version, and which clock it is */
		description->reference_wall_ns = op_cursor_native64(&body);
		description->reference_time = op_cursor_native64(&body);
		break;
	default:
		break;
	}
}

static void update_event(struct op_perf_description *description, struct op_cursor body)
{
	uint64_t kind = op_cursor_native64(&body);
	const struct op_perf_counter *counter =
		op_table_find(&description->counters, &(uint64_t){ op_cursor_native64(&body) });
	const char *name = op_cursor_string(&body);

	if (kind == UPDATE_OF_NAME && counter && *name)
		op_replace_string(&description->attributes.items[counter->attribute].name, name);
}

void op_perf_add_record(struct op_perf_description *description,
			const struct perf_event_header *record)
{
	struct op_cursor body = op_perf_body(record);

	if (record->type == OP_PERF_ATTRIBUTE) {
		struct op_cursor attribute = op_cursor_take_part(&body, attribute_size(body));

		op_perf_add_attribute(description, attribute, body);
	} else if (record->type == OP_PERF_FEATURE) {
		uint64_t feature = op_cursor_native64(&body);

		op_perf_add_feature(description, feature, body);
	} else if (record->type == OP_PERF_BUILD_ID) {
		add_build_id(description, record->misc, body);
	} else if (record->type == OP_PERF_EVENT_UPDATE) {
		update_event(description, body);
	}
}

struct op_image_id op_perf_build_id_of(const struct op_perf_description *description,
				       const char *path)
{
	struct op_digest key = op_digest_bytes(path, strlen(path));
	const struct op_perf_build_id *known = op_table_find(&description->build_ids, &key);

	return known ? known->id : (struct op_image_id){ 0 };
}
