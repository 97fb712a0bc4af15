#include "libop/event/catalogue.h"

#include <linux/perf_event.h>

#include "libop/event/event_file.h"
#include "libop/event/libpfm.h"
#include "libop/event/vendor_list.h"
#include "libutil/nearest.h"
#include "libutil/units.h"

enum { ASSUMED_COUNTERS = 4 };

static enum op_built_in_format format_for(const char *directory)
{
	if (op_after_prefix(directory, "x86-64/") || strcmp(directory, "i386/athlon") == 0)
		return OP_FORMAT_AMD;
	return op_after_prefix(directory, "i386/") ? OP_FORMAT_INTEL : OP_FORMAT_PLAIN;
}

static int read_files(struct op_catalogue *catalogue, const char *directory,
		      struct op_descriptions *events, struct op_error *err)
{
	op_auto(op_descriptions_deinit) struct op_descriptions found = { 0 };
	uint32_t absent = catalogue->is_this_machine ? op_cpu_describe_counters().absent_events : 0;
	size_t earlier = events->count;

	if (op_read_event_files(&catalogue->tree, directory, &catalogue->strings, &found,
				&catalogue->remarks, err) < 0)
		return -1;
	op_each (event, &found) {
		if (event->absence_bits & absent)
			continue;
		for (size_t i = 0; i < earlier; i++)
			event->is_hidden |=
				op_event_names_match(events->items[i].name, event->name);
		op_vector_push(events, *event);
		*event = (struct op_event_description){ 0 };
	}
	return 0;
}

/* An event file's event keeps its name, since it may have unit masks. */
static int read_vendor_lists(struct op_catalogue *catalogue, const struct op_cpu_id *id,
			     struct op_core_kind *kind, struct op_error *err)
{
	op_auto(op_vendor_files_deinit) struct op_vendor_files files = { 0 };
	op_auto(op_descriptions_deinit) struct op_descriptions found = { 0 };
	size_t earlier = kind->events.count;

	if (!catalogue->tree.users)
		return 0;
	if (op_vendor_files_find(&files, catalogue->tree.users, id, kind->pmu.name,
				 &catalogue->remarks, err) < 0 ||
	    op_read_vendor_lists(&files, kind->pmu.name, &catalogue->strings, &found, err) < 0)
		return -1;
	op_each (event, &found) {
		const struct op_descriptions known = { kind->events.items, earlier, earlier };

		if (!op_descriptions_find(&known, event->name))
			op_vector_push(&kind->events, *event);
	}
	return 0;
}

static int add_kind(struct op_catalogue *catalogue, const struct op_cpu_id *id,
		    const struct op_cpu_type *type, const char *files, const struct op_pmu *pmu,
		    struct op_error *err)
{
	static const struct op_pmu default_pmu = { .name = "cpu", .type = PERF_TYPE_RAW };
	struct op_core_kind *kind = op_vector_add(&catalogue->kinds);

	kind->type = *type;
	kind->files = files;
	kind->pmu = pmu ? *pmu : default_pmu;
	kind->pmu.format = format_for(type->directory);
	kind->libpfm_name = type->libpfm_name;
	kind->uses_libpfm = type->libpfm_name;
	if (strcmp(files, OP_GENERIC_CPU_TYPE) != 0 &&
	    read_files(catalogue, files, &kind->events, err) < 0)
		return -1;
	if (read_vendor_lists(catalogue, id, kind, err) < 0)
		return -1;
	return read_files(catalogue, OP_GENERIC_CPU_TYPE, &kind->events, err);
}

static int add_detected_kind(struct op_catalogue *catalogue, const char *root,
			     const struct op_pmu *pmu, struct op_error *err)
{
	struct op_cpu_id id = op_cpu_read_id(root, pmu && pmu->cpus.count ? pmu->cpus.items[0] : 0);

	if (add_kind(catalogue, &id, op_cpu_type_of(&catalogue->types, &id),
		     op_cpu_type_files(&catalogue->types, &catalogue->tree, &id), pmu, err) < 0)
		return -1;

	/*
	 * The P-cores and E-cores of an Intel CPU report the same model, so only the PMU's name
	 * tells them apart.
	 */
	struct op_core_kind *kind = &catalogue->kinds.items[catalogue->kinds.count - 1];
	const char *table = op_cpu_type_libpfm_table(&catalogue->types, &id, kind->pmu.name);

	if (table) {
		kind->libpfm_name = table;
		kind->uses_libpfm = true;
	}
	return 0;
}

static int compare_first_cpus(const void *left, const void *right)
{
	const struct op_cpu_list *a = &((const struct op_core_kind *)left)->pmu.cpus;
	const struct op_cpu_list *b = &((const struct op_core_kind *)right)->pmu.cpus;

	return OP_COMPARE(a->count ? a->items[0] : 0, b->count ? b->items[0] : 0);
}

/*
 * libpfm4 detects more CPU models than events/cpus lists, so let it choose the table. That works
 * only with one kind of core: on a hybrid CPU it cannot say which kind has which events.
 */
static void choose_libpfm_tables(struct op_catalogue *catalogue)
{
	struct op_core_kind *first = catalogue->kinds.items;

	if (catalogue->kinds.count == 1 && catalogue->is_this_machine) {
		first->uses_libpfm = true;
		first->libpfm_name = NULL;
	}
}

static int load_tables(struct op_catalogue *catalogue, struct op_error *err)
{
	if (op_event_tree_init(&catalogue->tree, err) < 0)
		return -1;
	return op_cpu_types_load(&catalogue->types, &catalogue->tree, err);
}

int op_catalogue_load(struct op_catalogue *catalogue, const char *root, struct op_error *err)
{
	struct op_error ignored;

	catalogue->root = op_string_pool_keep(&catalogue->strings, root);
	catalogue->is_this_machine = !*root;
	if (load_tables(catalogue, err) < 0)
		return -1;
	op_cpu_list_read(root, "online", &catalogue->online, &ignored);
	op_pmus_read(root, &catalogue->pmus);
	op_each (pmu, &catalogue->pmus) {
		/* A PMU lists no CPUs if they are all offline, or if the kernel is old. */
		if (pmu->role == OP_PMU_CORE && pmu->cpus.count &&
		    add_detected_kind(catalogue, root, pmu, err) < 0)
			return -1;
	}
	if (!catalogue->kinds.count) {
		const struct op_pmu *core = NULL;

		op_each (pmu, &catalogue->pmus)
			core = core ?: pmu->role == OP_PMU_CORE ? pmu : NULL;
		if (add_detected_kind(catalogue, root, core, err) < 0)
			return -1;
	}
	op_vector_sort(&catalogue->kinds, compare_first_cpus);
	choose_libpfm_tables(catalogue);
	return 0;
}

static int refuse_type(const struct op_catalogue *catalogue, const char *cpu_type,
		       struct op_error *err)
{
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = cpu_type };

	op_each (rule, &catalogue->types)
		op_nearest_offer(&nearest, rule->type.directory);
	op_error_set(err, 0, "no CPU type is called \"%s\"", cpu_type);
	op_nearest_suggest(&nearest, err);
	op_error_append(err, "; %s/cpus lists them", catalogue->tree.ours);
	return -1;
}

int op_catalogue_load_type(struct op_catalogue *catalogue, const char *cpu_type,
			   struct op_error *err)
{
	struct op_error ignored;
	uint64_t number;

	if (load_tables(catalogue, err) < 0)
		return -1;

	const struct op_cpu_type *listed =
		op_parse_number(cpu_type, 0, INT32_MAX, &number, &ignored) == 0 ?
			op_cpu_type_by_id(&catalogue->types, (int)number, false) :
			op_cpu_type_by_directory(&catalogue->types, cpu_type);
	struct op_cpu_type type =
		*(listed ?: op_cpu_type_by_directory(&catalogue->types, OP_GENERIC_CPU_TYPE));

	if (!listed)
		type.name = type.directory = op_string_pool_keep(&catalogue->strings, cpu_type);

	struct op_cpu_id id =
		listed ? op_cpu_type_example(&catalogue->types, listed) : (struct op_cpu_id){ 0 };

	if (op_event_tree_root_of(&catalogue->tree, type.directory))
		return add_kind(catalogue, &id, &type, type.directory, NULL, err);
	if (!listed)
		return refuse_type(catalogue, cpu_type, err);
	return add_kind(catalogue, &id, &type,
			op_cpu_type_files(&catalogue->types, &catalogue->tree, &id), NULL, err);
}

static void add_sysfs_events(struct op_catalogue *catalogue, const struct op_pmu *pmu,
			     struct op_descriptions *events)
{
	auto_words struct op_words names = { 0 };

	op_pmu_list_events(pmu, &names);
	op_each (name, &names) {
		bool is_core = pmu->role == OP_PMU_CORE;
		auto_free char *whole_name = op_format("%s/%s/", pmu->name, *name);
		auto_free char *terms = op_pmu_read_event(pmu, *name, "");
		auto_free char *description =
			op_format("The kernel's %s/%s/", pmu->name, terms ?: "");
		uint64_t config[OP_CONFIG_WORDS] = { 0 };
		struct op_error ignored;

		if ((is_core && op_descriptions_find(events, *name)) ||
		    op_pmu_apply_event(pmu, *name, &(struct op_words){ 0 }, config, &ignored) < 0)
			continue;
		*op_vector_add(events) = (struct op_event_description){
			.name = op_string_pool_keep(&catalogue->strings,
						    is_core ? *name : whole_name),
			.description = op_string_pool_keep(&catalogue->strings, description),
			.origin = OP_FROM_SYSFS,
			.type = pmu->type,
			.code = config[0],
			.minimum = is_core ? OP_USUAL_MINIMUM : 1,
		};
	}
}

static void add_missing_masks(struct op_mask_set *masks, const struct op_mask_set *more)
{
	op_each (mask, more) {
		if (op_mask_find(masks, mask->name))
			continue;
		op_vector_push(masks, *mask);
		masks->type = OP_MAX(masks->type, OP_MASK_EXCLUSIVE);
	}
}

static void add_libpfm_events(struct op_catalogue *catalogue, struct op_core_kind *kind)
{
	op_auto(op_descriptions_deinit) struct op_descriptions found = { 0 };

	op_libpfm_list(kind->libpfm_name, &catalogue->strings, &found);

	/* If libpfm4 is too old to know this kind of core, use its table for the CPU type. */
	if (!found.count && kind->libpfm_name && kind->type.libpfm_name)
		op_libpfm_list(kind->type.libpfm_name, &catalogue->strings, &found);
	op_each (event, &found) {
		struct op_event_description *known =
			op_descriptions_find(&kind->events, event->name);

		/*
		 * Names such as perf's generic dTLB-load-misses and Intel's DTLB_LOAD_MISSES match,
		 * but are different events. Keep both.
		 */
		if (known && op_description_is_generic(known)) {
			if (!op_event_names_match(known->name, event->name))
				continue;
			known->is_hidden = true;
			known = NULL;
		}
		if (known && known->origin == OP_FROM_VENDOR)
			continue;
		if (!known) {
			op_vector_push(&kind->events, *event);
			*event = (struct op_event_description){ 0 };
		} else if (!known->libpfm_name) {
			known->libpfm_name = event->libpfm_name;
			add_missing_masks(&known->masks, &event->masks);
		}
	}
}

void op_catalogue_complete(struct op_catalogue *catalogue)
{
	if (catalogue->is_complete)
		return;
	catalogue->is_complete = true;
	op_each (kind, &catalogue->kinds) {
		if (kind->uses_libpfm)
			add_libpfm_events(catalogue, kind);
		add_sysfs_events(catalogue, &kind->pmu, &kind->events);
	}
	op_each (pmu, &catalogue->pmus) {
		if (pmu->role != OP_PMU_CORE)
			add_sysfs_events(catalogue, pmu, &catalogue->others);
	}
}

void op_catalogue_deinit(struct op_catalogue *catalogue)
{
	op_each (kind, &catalogue->kinds)
		op_descriptions_deinit(&kind->events);
	op_vector_deinit(&catalogue->kinds);
	op_descriptions_deinit(&catalogue->others);
	op_pmus_deinit(&catalogue->pmus);
	op_vector_deinit(&catalogue->online);
	op_words_deinit(&catalogue->remarks);
	op_event_tree_deinit(&catalogue->tree);
	op_cpu_types_deinit(&catalogue->types);
	op_string_pool_deinit(&catalogue->strings);
	*catalogue = (struct op_catalogue){ 0 };
}

char *op_catalogue_cpu_name(const struct op_catalogue *catalogue)
{
	auto_words struct op_words names = { 0 };

	op_each (kind, &catalogue->kinds) {
		if (!op_words_contain(&names, kind->type.name))
			op_words_add(&names, kind->type.name);
	}
	return op_words_join(&names, " + ");
}

unsigned op_catalogue_counters(const struct op_catalogue *catalogue)
{
	unsigned reported = catalogue->is_this_machine ? op_cpu_describe_counters().count : 0;

	return reported ?: catalogue->kinds.items[0].type.counters ?: ASSUMED_COUNTERS;
}

const struct op_event_description *op_catalogue_find(const struct op_catalogue *catalogue,
						     const char *name)
{
	op_each (kind, &catalogue->kinds) {
		const struct op_event_description *event =
			op_descriptions_find(&kind->events, name);

		if (event)
			return event;
	}
	return op_descriptions_find(&catalogue->others, name);
}

static void offer_names(struct op_nearest *nearest, const struct op_descriptions *events)
{
	op_each (event, events) {
		op_nearest_offer(nearest, event->name);
		op_each (alias, &event->aliases)
			op_nearest_offer(nearest, *alias);
	}
}

int op_catalogue_refuse_name(const struct op_catalogue *catalogue, const char *name,
			     struct op_error *err)
{
	op_auto(op_nearest_deinit) struct op_nearest nearest = { .wanted = name };

	op_each (kind, &catalogue->kinds)
		offer_names(&nearest, &kind->events);
	offer_names(&nearest, &catalogue->others);
	op_error_set(err, 0, "no event is called \"%s\"", name);
	op_nearest_suggest(&nearest, err);
	op_error_append(err, "; ophelp lists them, and ophelp --search=WORD finds them");
	return -1;
}
