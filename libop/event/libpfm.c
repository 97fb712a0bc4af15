#include "libop/event/libpfm.h"

#include <dlfcn.h>
#include <strings.h>

#include "libutil/log.h"

#ifdef HAVE_LIBPFM

/* This brings its own copy of <linux/perf_event.h>, which must therefore stay out of this file. */
#include <perfmon/pfmlib_perf_event.h>

#define INACTIVE_VARIABLE "LIBPFM_ENCODE_INACTIVE"
#define DISABLING_VARIABLE "LIBPFM_DISABLED_PMUS"

#define LIBRARY "libpfm.so.4"

static struct functions {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_strerror) *strerror;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

#ifdef LIBPFM_IS_LINKED
#define OPEN_LIBRARY() (&pfm)
#define LOOK_UP(library, name) name
#else
#define OPEN_LIBRARY() dlopen(LIBRARY, RTLD_NOW)
#define LOOK_UP(library, name) ((typeof(name) *)dlsym(library, #name))
#endif

/* It is loaded on demand, since relocating its tables would cost every tool 3 ms and over 1 MB. */
static bool load(void)
{
	void *library = OPEN_LIBRARY();

	if (!library) {
		op_log("the vendors' lists of events are left out: " LIBRARY " is not installed");
		return false;
	}
	pfm = (struct functions){
		LOOK_UP(library, pfm_initialize),
		LOOK_UP(library, pfm_strerror),
		LOOK_UP(library, pfm_get_pmu_info),
		LOOK_UP(library, pfm_get_event_next),
		LOOK_UP(library, pfm_get_event_info),
		LOOK_UP(library, pfm_get_event_attr_info),
		LOOK_UP(library, pfm_get_os_event_encoding),
	};
	return true;
}

/* Sets an environment variable, or unsets it for NULL. Returns the old value, to be freed. */
static char *swap_variable(const char *name, const char *value)
{
	char *earlier = NULL;

	op_replace_string(&earlier, getenv(name));
	if (value)
		setenv(name, value, true);
	else
		unsetenv(name);
	return earlier;
}

/*
 * libpfm4 reads its settings from the environment, and can be initialised only once: a second time
 * causes a double free. So we enable the tables of all PMUs, and always qualify event names as
 * PMU::NAME. Its "perf" table is disabled, since it is slow to build and we list those events
 * ourselves.
 */
static bool start(void)
{
	static bool has_tried;
	static bool is_started;

	if (has_tried)
		return is_started;
	has_tried = true;
	if (!load())
		return false;

	auto_free char *disabled = swap_variable(DISABLING_VARIABLE, "perf");
	auto_free char *inactive = swap_variable(INACTIVE_VARIABLE, "1");

	is_started = pfm.initialize() == PFM_SUCCESS;
	free(swap_variable(DISABLING_VARIABLE, disabled));
	free(swap_variable(INACTIVE_VARIABLE, inactive));
	return is_started;
}

static bool describe_pmu(pfm_pmu_t id, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return start() && pfm.get_pmu_info(id, info) == PFM_SUCCESS;
}

bool op_libpfm_detects(const char *pmu)
{
	pfm_pmu_info_t info;

	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (describe_pmu(id, &info) && info.is_present && strcasecmp(info.name, pmu) == 0)
			return true;
	}
	return false;
}

static int encode(const char *text, struct perf_event_attr *attr)
{
	pfm_perf_encode_arg_t argument = { .attr = attr, .size = sizeof(argument) };

	*attr = (struct perf_event_attr){ .size = sizeof(*attr) };
	return pfm.get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
}

int op_libpfm_encode(const char *text, struct op_encoding *encoding, struct op_error *err)
{
	struct perf_event_attr attr;

	if (!start())
		return op_fail(err, "%s needs libpfm4, which cannot be loaded; install it", text);

	int result = encode(text, &attr);

	if (result != PFM_SUCCESS)
		return op_fail(err, "libpfm4 refuses %s: %s", text, pfm.strerror(result));
	encoding->type = attr.type;
	encoding->config[0] = attr.config;
	encoding->config[1] = attr.config1;
	encoding->config[2] = attr.config2;
	return 0;
}

static bool can_encode(const char *pmu, const char *event, const char *mask)
{
	auto_free char *text = op_format("%s::%s%s%s", pmu, event, *mask ? ":" : "", mask);
	struct perf_event_attr attr;

	return encode(text, &attr) == PFM_SUCCESS;
}

static void add_masks(const char *pmu, const pfm_event_info_t *info, struct op_string_pool *strings,
		      struct op_mask_set *masks)
{
	size_t defaults = 0;

	masks->type = OP_MASK_EXCLUSIVE;
	for (int index = 0; index < info->nattrs; index++) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };

		if (pfm.get_event_attr_info(info->idx, index, PFM_OS_NONE, &attribute) !=
			    PFM_SUCCESS ||
		    attribute.type != PFM_ATTR_UMASK ||
		    !can_encode(pmu, info->name, attribute.name))
			continue;

		struct op_unit_mask *mask = op_vector_add(masks);

		mask->value = attribute.code;
		mask->name = op_string_pool_keep(strings, attribute.name);
		mask->description = op_string_pool_keep(strings, attribute.desc ?: "");
		mask->needs_libpfm = true;
		if (attribute.is_dfl) {
			masks->default_name = defaults++ ? NULL : mask->name;
			masks->default_value |= mask->value;
		}
	}
	masks->lacks_default = !can_encode(pmu, info->name, "");
}

static void add_events(const pfm_pmu_info_t *pmu, struct op_string_pool *strings,
		       struct op_descriptions *events)
{
	for (int index = pmu->first_event; index >= 0; index = pfm.get_event_next(index)) {
		pfm_event_info_t info = { .size = sizeof(info) };

		if (pfm.get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
			continue;

		auto_free char *whole_name = op_format("%s::%s", pmu->name, info.name);
		struct op_event_description event = {
			.name = op_string_pool_keep(strings, info.name),
			.description = op_string_pool_keep(strings, info.desc ?: ""),
			.libpfm_name = op_string_pool_keep(strings, whole_name),
			.origin = OP_FROM_LIBPFM,
			.type = PERF_TYPE_RAW,
			.code = info.code,
			.minimum = OP_USUAL_MINIMUM,
		};

		add_masks(pmu->name, &info, strings, &event.masks);
		if (event.masks.count || !event.masks.lacks_default)
			op_vector_push(events, event);
	}
}

void op_libpfm_list(const char *pmu, struct op_string_pool *strings, struct op_descriptions *events)
{
	pfm_pmu_info_t info;

	/* List the model's own table before the architecture's default table. */
	for (int is_default = 0; is_default <= 1; is_default++) {
		for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
			if (describe_pmu(id, &info) && info.type == PFM_PMU_TYPE_CORE &&
			    info.is_dfl == is_default &&
			    (pmu ? !strcmp(info.name, pmu) : info.is_present))
				add_events(&info, strings, events);
		}
	}
}

#else

void op_libpfm_list(const char *pmu, struct op_string_pool *strings, struct op_descriptions *events)
{
	(void)pmu;
	(void)strings;
	(void)events;
}

bool op_libpfm_detects(const char *pmu)
{
	(void)pmu;
	return false;
}

int op_libpfm_encode(const char *text, struct op_encoding *encoding, struct op_error *err)
{
	(void)encoding;
	return op_fail(err, "%s needs libpfm4, and opscope was built without it", text);
}

#endif
