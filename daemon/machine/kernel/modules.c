#include "daemon/machine/kernel/modules.h"

#include "libop/image/elf/module.h"
#include "libutil/text.h"

void op_modules_deinit(struct op_modules *modules)
{
	op_each (module, modules)
		op_live_image_release(module->image);
	op_vector_deinit(modules);
}

static struct op_live_image *create_image(const struct op_host *host,
					  const struct op_host_module *load)
{
	auto_free char *label = op_format("%s" OP_MODULE_SUFFIX, load->name);
	struct op_live_image *image = op_live_image_named(OP_IMAGE_MODULE, label);

	image->keep_state = OP_KEEP_WANTED;
	image->seen.seen_at = host->wall_time(host, host->now(host));
	image->seen.mapping.generation = load->generation;
	image->stored.id = host->describe_module(host, load, &image->sections);
	return image;
}

static const struct op_loaded_module *find_known(const struct op_modules *modules,
						 const struct op_host_module *load)
{
	op_each (known, modules) {
		if (known->load.base == load->base && known->load.generation == load->generation &&
		    known->load.is_loading == load->is_loading &&
		    strcmp(known->load.name, load->name) == 0)
			return known;
	}
	return NULL;
}

bool op_modules_update(struct op_modules *modules, const struct op_host *host)
{
	auto_vector struct op_host_modules loads = { 0 };
	struct op_modules updated = { 0 };
	size_t unchanged = 0;

	host->list_modules(host, &loads);
	op_each (load, &loads) {
		const struct op_loaded_module *known = find_known(modules, load);
		struct op_loaded_module module = { .load = *load, .is_new = !known };

		if (known)
			module.image = op_live_image_hold(known->image);
		else if (!load->is_loading)
			module.image = create_image(host, load);
		unchanged += !module.is_new;
		op_vector_push(&updated, module);
	}

	bool changed = unchanged != modules->count || unchanged != updated.count;

	op_modules_deinit(modules);
	*modules = updated;
	return changed;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct op_mapping *a = left;
	const struct op_mapping *b = right;

	return OP_COMPARE(a->start, b->start);
}

static void map_module(struct op_address_space *space, const struct op_loaded_module *module)
{
	const struct op_host_module *load = &module->load;

	if (load->is_loading) {
		op_vector_push(space, ((struct op_mapping){ .start = load->base,
							    .end = load->base + load->size }));
		return;
	}
	op_each (section, &module->image->sections) {
		struct op_mapping mapping = { section->address, section->address + section->size,
					      section->offset, 0,
					      op_live_image_hold(module->image) };

		op_vector_push(space, mapping);
	}
}

struct op_address_space *op_modules_map(const struct op_modules *modules)
{
	struct op_address_space *space = op_new(struct op_address_space);

	space->references = 1;
	op_each (module, modules)
		map_module(space, module);
	op_vector_sort(space, compare_mappings);

	/* Since Linux 6.4 the code of one module can lie between that of another and its data. */
	for (size_t i = 1; i < space->count; i++)
		space->items[i - 1].end = OP_MIN(space->items[i - 1].end, space->items[i].start);
	return space;
}

bool op_module_is_loaded(const struct op_host *host, const struct op_live_image *image)
{
	auto_vector struct op_host_modules loads = { 0 };

	host->list_modules(host, &loads);
	op_each (load, &loads) {
		const char *suffix = op_after_prefix(image->path, load->name);

		if (suffix && strcmp(suffix, OP_MODULE_SUFFIX) == 0)
			return load->generation == image->seen.mapping.generation;
	}
	return false;
}
