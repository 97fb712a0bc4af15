#include "pp/source/segments/id_map.h"

#include "libop/odb/jit_symbols.h"
#include "libop/store/jit_store.h"
#include "libutil/units.h"

/* With JIT code in it, a stack's id holds for one time only. */
struct op_imported_stack {
	uint32_t id; /* the profile's; 0 until known */
	bool depends_on_time;
	uint64_t time;
};

int op_importer_begin(struct op_importer *importer, struct op_error *err)
{
	struct op_segment *segment = importer->segment;

	importer->images = op_alloc(segment->images.count, sizeof(*importer->images));
	if (!importer->query->wants_stacks)
		return 0;
	if (op_segment_read_stacks(segment, err) < 0)
		return -1;
	importer->stacks = op_alloc(segment->nodes.count, sizeof(*importer->stacks));
	return 0;
}

void op_importer_deinit(struct op_importer *importer)
{
	free(importer->images);
	free(importer->stacks);
	op_vector_deinit(&importer->pending);
}

static int read_jit_code(struct op_profile_image *image, struct op_error *err)
{
	auto_buffer struct op_buffer map = { 0 };

	if (!image->located)
		return op_jit_store_load(image->images_fd, &image->image.id, image->jit, err);
	if (op_odb_read_jit_symbols(image->located, &map, err) < 0)
		return -1;

	struct op_cursor text = op_cursor_over(map.items, map.count);

	op_perf_map_parse(image->jit, &text, 0);
	op_jit_code_finish(image->jit);
	return 0;
}

static void load_jit_code(struct op_profile *profile, struct op_profile_image *image,
			  bool wants_bytes)
{
	struct op_error err;

	image->jit = op_new(struct op_jit_code);
	image->jit->wants_bytes = wants_bytes;
	if (read_jit_code(image, &err) < 0 && err.kind != OP_ERROR_NOT_FOUND)
		op_profile_warn(profile, "the JIT map of %s is not used: %s", image->label,
				err.message);
	else if (image->jit->is_damaged)
		op_profile_warn(profile,
				"the JIT map of %s is damaged in part; some names may be missing",
				image->label);
}

static void take_location(struct op_profile *profile, struct op_profile_image *known,
			  const struct op_odb_image *image)
{
	if (image->located)
		known->located = op_string_pool_keep(&profile->strings, image->located);
	if (image->caution)
		op_profile_warn(profile, "%s", image->caution);
}

uint32_t op_import_image(struct op_importer *importer, uint32_t id)
{
	const struct op_image *image = &importer->segment->images.items[id];
	struct op_profile *profile = importer->profile;
	const struct op_run *run = &importer->segment->run;
	struct op_digest key = op_image_key(image);
	struct op_profile_image *known = op_table_get(&profile->images, &key);

	if (!known->label) {
		known->label = op_string_pool_keep(&profile->strings, image->path);
		known->image = (struct op_image){ image->kind, image->id, known->label, "" };
		known->images_fd = importer->session->images_fd;
		known->kernel_release = op_string_pool_keep(&profile->strings, run->kernel_release);
		known->vmlinux = op_string_pool_keep(&profile->strings, run->vmlinux);
		if (importer->session->odb)
			take_location(profile, known, &importer->session->odb->images.items[id]);
		if (image->kind == OP_IMAGE_ANONYMOUS)
			load_jit_code(profile, known, importer->query->wants_code);
	}
	/* What is missing at first, such as a JIT map, may turn up later. */
	if (*image->problem || image->kind == OP_IMAGE_ANONYMOUS)
		known->image.problem = op_string_pool_keep(&profile->strings, image->problem);
	return (uint32_t)(known - profile->images.items);
}

uint32_t op_import_location(struct op_profile *profile, uint32_t image, uint64_t offset,
			    const struct op_window_info *window, uint32_t moment)
{
	const struct op_jit_code *code = profile->images.items[image].jit;
	struct op_location_key location = { offset, image, 0 };

	if (code) {
		uint64_t from =
			window->monotonic_start + (moment ? (moment - 1) * OP_MILLISECOND : 0);
		uint64_t until =
			from + (moment ? OP_MILLISECOND : window->end_ns - window->start_ns);
		const struct op_jit_load *load = op_jit_code_find(code, offset, from, until);

		location.load = load ? (uint32_t)(load - code->loads.items) + 1 : 0;
	}
	return op_table_intern(&profile->locations, &location);
}

static void import_node(struct op_importer *importer, uint32_t id,
			const struct op_window_info *window, uint32_t moment)
{
	struct op_profile *profile = importer->profile;
	const struct op_node *node = &importer->segment->nodes.items[id];
	const struct op_image *image = &importer->segment->images.items[node->image];
	const struct op_imported_stack *caller = &importer->stacks[node->caller];

	if (!importer->images[node->image])
		importer->images[node->image] = op_import_image(importer, node->image) + 1;

	uint32_t known_image = importer->images[node->image] - 1;
	struct op_stack_key key = {
		node->caller < OP_FIRST_NODE ? node->caller : caller->id,
		op_import_location(profile, known_image, node->offset - node->is_return_address,
				   window, moment),
	};
	uint32_t index = op_table_intern(&profile->stacks, &key);

	if (node->is_return_address && op_image_is_kernel_code(image->kind))
		profile->stacks.items[index].uncalled_location =
			op_import_location(profile, known_image, node->offset, window, moment) + 1;
	importer->stacks[id].id = OP_FIRST_NODE + index;
	importer->stacks[id].depends_on_time =
		caller->depends_on_time || image->kind == OP_IMAGE_ANONYMOUS;
}

uint32_t op_import_stack(struct op_importer *importer, uint32_t id,
			 const struct op_window_info *window, uint32_t moment)
{
	uint64_t time = window->first_sequence * (OP_LAST_MOMENT + 1) + moment;

	if (!importer->stacks || id < OP_FIRST_NODE)
		return importer->stacks ? id : OP_NO_STACK;
	importer->pending.count = 0;
	for (uint32_t at = id; at >= OP_FIRST_NODE;
	     at = importer->segment->nodes.items[at].caller) {
		const struct op_imported_stack *known = &importer->stacks[at];

		if (known->id && (!known->depends_on_time || known->time == time))
			break;
		op_vector_push(&importer->pending, at);
	}
	for (size_t i = importer->pending.count; i-- > 0;) {
		import_node(importer, importer->pending.items[i], window, moment);
		importer->stacks[importer->pending.items[i]].time = time;
	}
	return importer->stacks[id].id;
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

static void fetch_entry(const struct op_importer *importer, uint32_t image,
			const struct op_entry_key *key, enum lookup_step step)
{
	enum { MOST_FRAMES = 6 };
	uint32_t id = importer->stacks ? key->caller : OP_NO_STACK;

	fetch_location(importer->profile, image, key->offset, step);
	for (int frame = 0; frame < MOST_FRAMES && id >= OP_FIRST_NODE && !importer->stacks[id].id;
	     frame++) {
		const struct op_node *node = &importer->segment->nodes.items[id];

		fetch_location(importer->profile, importer->images[node->image] - 1,
			       node->offset - node->is_return_address, step);
		id = node->caller;
	}
}

void op_import_look_ahead(const struct op_importer *importer, uint32_t image,
			  const struct op_entries *entries, size_t index)
{
	enum { NODE_AHEAD = 18, SLOT_AHEAD = 12, ITEM_AHEAD = 6 };
	const struct op_entry *entry = &entries->items[index];

	if (index + NODE_AHEAD >= entries->count)
		return;
	if (importer->stacks) {
		op_prefetch(&importer->stacks[entry[NODE_AHEAD].key.caller]);
		op_prefetch(&importer->segment->nodes.items[entry[NODE_AHEAD].key.caller]);
	}
	fetch_entry(importer, image, &entry[SLOT_AHEAD].key, SLOT);
	fetch_entry(importer, image, &entry[ITEM_AHEAD].key, ITEM);
}
