#include "pp/source/segments/segment_map.h"

#include "libop/store/jit_store.h"
#include "libutil/units.h"
#include "pp/model/build.h"
#include "pp/model/scripts.h"

/*
 * The profile's id for one of the segment's stacks. JIT code can change at an address, so for a
 * stack with a JIT frame the id holds only for the window and moment that time encodes.
 */
struct op_mapped_stack {
	uint32_t id; /* the profile's; 0 until known */
	bool depends_on_time;
	uint64_t time;
};

/* Records the segment's script images in the provenance, and returns whether it has any. */
static bool note_script_images(const struct op_segment_map *map)
{
	struct op_words *known = &map->profile->provenance.script_images;
	bool has_scripts = false;

	op_each (image, &map->segment->images) {
		has_scripts |= image->kind == OP_IMAGE_SCRIPT;
		if (image->kind == OP_IMAGE_SCRIPT && !op_words_contain(known, image->path))
			op_words_add(known, image->path);
	}
	return has_scripts;
}

/* VM frames name JIT code, so every view needs the stacks of such a segment. */
static bool has_vm_frames(const struct op_segment *segment)
{
	op_each (image, &segment->images) {
		if (op_script_role(image) >= OP_IN_VM)
			return true;
	}
	return false;
}

int op_segment_map_init(struct op_segment_map *map, struct op_error *err)
{
	struct op_segment *segment = map->segment;

	map->images = op_alloc(segment->images.count, sizeof(*map->images));
	if (!op_query_reads_stacks(map->query, note_script_images(map)) && !has_vm_frames(segment))
		return 0;
	if (op_segment_read_stacks(segment, err) < 0)
		return -1;
	map->stacks = op_alloc(segment->nodes.count, sizeof(*map->stacks));
	return 0;
}

void op_segment_map_deinit(struct op_segment_map *map)
{
	free(map->images);
	free(map->stacks);
	op_vector_deinit(&map->pending);
}

static int read_jit_code(const struct op_segment_map *map, struct op_profile_image *image,
			 struct op_error *err)
{
	if (image->located_path)
		return map->session->format->read_jit_code(image->located_path, image->jit, err);
	return op_jit_store_load(image->images_fd, &image->image.id, image->jit, err);
}

static void load_jit_code(const struct op_segment_map *map, struct op_profile_image *image)
{
	struct op_profile *profile = map->profile;
	struct op_error err;

	image->jit = op_new(struct op_jit_code);
	image->jit->wants_bytes = map->query->wants_code;
	if (read_jit_code(map, image, &err) < 0 && err.kind != OP_ERROR_NOT_FOUND)
		op_profile_warn(profile, "the JIT map of %s is not used: %s", image->label,
				err.message);
	else if (image->jit->is_damaged)
		op_profile_warn(profile,
				"the JIT map of %s is damaged in part; some names may be missing",
				image->label);
}

static void locate_image(const struct op_segment_map *map, uint32_t id,
			 struct op_profile_image *image)
{
	struct op_located_image located = map->session->format->locate_image(map->session, id);

	if (located.path)
		image->located_path = op_string_pool_keep(&map->profile->strings, located.path);
	if (located.caution)
		op_profile_warn(map->profile, "%s", located.caution);
}

uint32_t op_segment_map_image(struct op_segment_map *map, uint32_t id)
{
	const struct op_image *image = &map->segment->images.items[id];
	struct op_profile *profile = map->profile;
	const struct op_run *run = &map->segment->run;
	struct op_digest key = op_image_key(image);
	struct op_profile_image *known = op_table_get(&profile->images, &key);

	if (!known->label) {
		known->label = op_string_pool_keep(&profile->strings, image->path);
		known->image = (struct op_image){ image->kind, image->id, known->label, "" };
		known->images_fd = map->session->images_fd;
		known->kernel_release = op_string_pool_keep(&profile->strings, run->kernel_release);
		known->vmlinux = op_string_pool_keep(&profile->strings, run->vmlinux);
		if (map->session->format->locate_image)
			locate_image(map, id, known);
		if (op_image_traits(image->kind)->changes_over_time)
			load_jit_code(map, known);
	}
	/* A later segment may know better, since a missing JIT map can turn up. */
	if (*image->problem || op_image_traits(image->kind)->changes_over_time)
		known->image.problem = op_string_pool_keep(&profile->strings, image->problem);
	return (uint32_t)(known - profile->images.items);
}

static uint32_t intern_script_place(const struct op_segment_map *map, uint64_t attributes)
{
	struct op_profile *profile = map->profile;
	struct op_cursor set = op_segment_attributes(map->segment, attributes);
	struct op_attribute function = op_attributes_find(set, OP_KEY_FUNCTION, OP_VALUE_TEXT);
	struct op_script_place place = { .function = OP_UNKNOWN_FUNCTION };

	if (function.key)
		place = (struct op_script_place){
			op_string_pool_add(&profile->strings, function.text),
			op_string_pool_add(
				&profile->strings,
				op_attributes_find(set, OP_KEY_FILE, OP_VALUE_TEXT).text),
			(uint32_t)op_attributes_find(set, OP_KEY_FIRST_LINE, OP_VALUE_NUMBER)
				.number,
			(uint32_t)op_attributes_find(set, OP_KEY_LINE, OP_VALUE_NUMBER).number,
		};
	return op_table_intern(&profile->script_places, &place);
}

uint32_t op_segment_map_location(struct op_segment_map *map, uint32_t image, uint64_t offset,
				 const struct op_window_info *window, uint32_t moment)
{
	struct op_profile *profile = map->profile;
	const struct op_jit_code *code = profile->images.items[image].jit;
	struct op_location_key location = { offset, image, 0 };

	if (profile->images.items[image].image.kind == OP_IMAGE_SCRIPT) {
		location.offset = intern_script_place(map, offset);
	} else if (code) {
		uint64_t from =
			window->monotonic_start + (moment ? (moment - 1) * OP_MILLISECOND : 0);
		uint64_t until =
			from + (moment ? OP_MILLISECOND : window->end_ns - window->start_ns);
		const struct op_jit_load *load = op_jit_code_find(code, offset, from, until);

		location.variant = load ? (uint32_t)(load - code->loads.items) + 1 : 0;
	}
	return op_table_intern(&profile->locations, &location);
}

static void map_node(struct op_segment_map *map, uint32_t id, const struct op_window_info *window,
		     uint32_t moment)
{
	struct op_profile *profile = map->profile;
	const struct op_node *node = &map->segment->nodes.items[id];
	const struct op_image *image = &map->segment->images.items[node->image];
	const struct op_mapped_stack *caller = &map->stacks[node->caller];

	if (!map->images[node->image])
		map->images[node->image] = op_segment_map_image(map, node->image) + 1;

	uint32_t known_image = map->images[node->image] - 1;

	/* A return address points past its call, so name the byte before it. */
	bool is_past_call = node->is_return_address && image->kind != OP_IMAGE_SCRIPT;
	uint32_t call_site = op_segment_map_location(map, known_image, node->offset - is_past_call,
						     window, moment);
	uint32_t stack = op_intern_stack(
		profile, node->caller < OP_FIRST_NODE ? node->caller : caller->id, call_site);

	if (node->is_return_address && op_image_is_kernel_code(image->kind))
		op_profile_stack_node(profile, stack)->interrupted_location =
			op_segment_map_location(map, known_image, node->offset, window, moment);
	map->stacks[id].id = stack;
	map->stacks[id].depends_on_time =
		caller->depends_on_time || profile->images.items[known_image].jit;
}

uint32_t op_segment_map_stack(struct op_segment_map *map, uint32_t id,
			      const struct op_window_info *window, uint32_t moment)
{
	uint64_t time = window->first_sequence * (OP_LAST_MOMENT + 1) + moment;

	if (!map->stacks || id < OP_FIRST_NODE)
		return map->stacks ? id : OP_NO_STACK;
	map->pending.count = 0;
	for (uint32_t at = id; at >= OP_FIRST_NODE; at = map->segment->nodes.items[at].caller) {
		const struct op_mapped_stack *known = &map->stacks[at];

		if (known->id && (!known->depends_on_time || known->time == time))
			break;
		op_vector_push(&map->pending, at);
	}
	for (size_t i = map->pending.count; i-- > 0;) {
		map_node(map, map->pending.items[i], window, moment);
		map->stacks[map->pending.items[i]].time = time;
	}
	return map->stacks[id].id;
}

enum lookup_step { SLOT, ITEM };

static void fetch_location(const struct op_profile *profile, uint32_t image, uint64_t offset,
			   enum lookup_step step)
{
	struct op_location_key key = { offset, image, 0 };

	if (step == SLOT)
		op_table_fetch_slot(&profile->locations, &key);
	else
		op_table_fetch_item(&profile->locations, &key);
}

static void fetch_entry(const struct op_segment_map *map, uint32_t image,
			const struct op_entry_key *key, enum lookup_step step)
{
	enum { MOST_FRAMES = 6 };
	uint32_t id = map->stacks ? key->caller : OP_NO_STACK;

	fetch_location(map->profile, image, key->offset, step);
	for (int frame = 0; frame < MOST_FRAMES && id >= OP_FIRST_NODE && !map->stacks[id].id;
	     frame++) {
		const struct op_node *node = &map->segment->nodes.items[id];

		fetch_location(map->profile, map->images[node->image] - 1,
			       node->offset - node->is_return_address, step);
		id = node->caller;
	}
}

void op_segment_map_prefetch(const struct op_segment_map *map, uint32_t image,
			     const struct op_entries *entries, size_t index)
{
	enum { NODE_AHEAD = 18, SLOT_AHEAD = 12, ITEM_AHEAD = 6 };
	const struct op_entry *entry = &entries->items[index];

	if (index + NODE_AHEAD >= entries->count)
		return;
	if (map->stacks) {
		op_prefetch(&map->stacks[entry[NODE_AHEAD].key.caller]);
		op_prefetch(&map->segment->nodes.items[entry[NODE_AHEAD].key.caller]);
	}
	fetch_entry(map, image, &entry[SLOT_AHEAD].key, SLOT);
	fetch_entry(map, image, &entry[ITEM_AHEAD].key, ITEM);
}
