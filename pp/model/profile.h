/*
 * The profile: the chosen samples, added up and named. Every view reads this and nothing else, so
 * totals agree everywhere. Its strings are pooled: equal ones have equal pointers.
 */
#ifndef PP_MODEL_PROFILE_H
#define PP_MODEL_PROFILE_H

#include "libop/image/image.h"
#include "libop/image/jit/jit_code.h"
#include "libop/session/format/window.h"
#include "pp/model/amount.h"
#include "pp/model/provenance.h"
#include "pp/query/query.h"

struct op_profile_event {
	struct op_event event;
	bool is_selected;
	struct op_amount selected; /* before idle samples and symbols are left out */
	struct op_amount idle;
	struct op_event_time time;
};

struct op_profile_image {
	struct op_digest key; /* of its kind, id and path */
	struct op_image image;
	const char *label; /* the path, and more if two builds share it */
	/* From the first run that had it. */
	int images_fd;
	const char *kernel_release;
	const char *vmlinux;
	const char *located_path; /* the file taken for one of OProfile's images, which have no ids;
				or NULL */

	struct op_jit_code *jit; /* only for anonymous code */
	uint64_t address_shift; /* in the kernel: _stext as linked, if its addresses are shown so */
	const char *why_unnamed; /* or NULL */
	const char *why_no_lines; /* if they were looked for, and something can be done; or NULL */
	bool lacks_all_names; /* through a fault, not because it has none */
};

enum op_symbol_kind {
	OP_SYMBOL_NONE, /* holds whatever its image knows nothing about */
	OP_SYMBOL_STRIPPED, /* a function whose name was stripped */
	OP_SYMBOL_NAMED,
	OP_SYMBOL_INLINED,
};

/* file is NULL if unknown, or if the query did not want lines. */
struct op_source_line {
	const char *file;
	unsigned number;
};

struct op_symbol_key {
	uint64_t identity; /* its address; if inlined or in JIT code, its name's string id */
	uint32_t image;
	uint32_t kind;
};

struct op_symbol {
	struct op_symbol_key key;
	uint64_t address;
	uint64_t size; /* 0 if unknown */
	const char *raw_name;
	const char *name; /* as shown */
	uint32_t counts_as; /* itself; if inlined, the same function's own code if it has any */
	bool is_included;
	bool is_excluded;
	struct op_source_line line;
};

struct op_location_key {
	uint64_t offset;
	uint32_t image;
	uint32_t variant; /* in JIT code: the index, plus one, of what was there at the time */
};

struct op_location {
	struct op_location_key key;
	uint64_t address; /* as linked */
	uint32_t symbol;
	struct op_source_line line;
	uint32_t first_inlined; /* the functions inlined here, outermost first */
	uint32_t inlined_count;
};

struct op_inlined_call {
	uint32_t symbol;
	struct op_source_line called_at;
};

struct op_stack_node_key {
	uint32_t caller; /* a node's id, or an enum op_stack_root */
	uint32_t
		location; /* the byte before the return address, which is in the call instruction */
};

/* One calling frame. Its id also stands for the whole stack from there to the root. */
struct op_stack_node {
	struct op_stack_node_key key;

	/*
	 * The kernel's call chains do not tell return addresses from interrupted instructions. So
	 * for a frame in the kernel, this is the location of the address itself. The stack iterator
	 * uses it if the callee proves to be an interrupt entry. In other frames it equals
	 * key.location.
	 */
	uint32_t interrupted_location;
};

/* As an application: the samples count under their image. */
#define OP_NO_APPLICATION UINT32_MAX

/* Beside the flags of a context. */
#define OP_ORIGIN_IN_BASELINE (UINT32_C(1) << 31)
#define OP_ORIGIN_NOT_SEPARATE (UINT32_C(1) << 30) /* by default it counts under its image */

/* What is left of a context and an event after merging. */
struct op_origin_key {
	uint32_t event;
	uint32_t application; /* a string id; with --by, that of the command name or the cgroup */
	uint32_t flags; /* enum op_context_flag */
	int32_t tgid;
	int32_t tid;
	int32_t cpu;
	uint32_t comm; /* string ids; only from op_select_windows */
	uint32_t cgroup;
};

struct op_origin {
	struct op_origin_key key;
	uint32_t column;
};

struct op_sample_key {
	uint32_t origin;
	uint32_t location;
	uint32_t stack; /* of its callers */
	uint32_t slice; /* 0 unless the query wants a timeline */
};

struct op_profile_sample {
	struct op_sample_key key;
	struct op_amount amount;
};

/* One or more windows that follow each other. */
struct op_slice {
	uint64_t key; /* its start in units of the timeline's step */
	uint64_t start_ns;
	uint64_t end_ns;
};

enum op_axis { OP_AXIS_EVENT, OP_AXIS_TGID, OP_AXIS_TID, OP_AXIS_CPU, OP_AXES };

struct op_column {
	uint32_t event;
	bool has_value; /* on the axis; false for samples that were not separated */
	int32_t value;
	struct op_amount total;
};

/* The old side of a comparison. Its samples are in the profile too, under columns of their own. */
struct op_baseline {
	/* There is one for each of the profile's columns, and their numbers follow those. */
	OP_VECTOR(struct op_column) columns;

	/* Both are 0 unless the old side was chosen by time. */
	uint64_t start_ns;
	uint64_t end_ns;
};

struct op_profile {
	struct op_provenance provenance;
	enum op_grouped_by grouped_by;
	struct op_string_pool strings;
	OP_VECTOR(struct op_profile_event) events;
	OP_TABLE(struct op_profile_image) images;
	OP_TABLE(struct op_symbol) symbols;
	OP_TABLE(struct op_location) locations;
	OP_VECTOR(struct op_inlined_call) inlined;
	OP_TABLE(struct op_stack_node) stacks; /* their ids start at OP_FIRST_NODE */
	OP_TABLE(struct op_origin) origins;
	OP_TABLE(struct op_slice) slices; /* in no order */
	OP_VECTOR(struct op_profile_sample) samples;

	/*
	 * OProfile's recordings have these in place of stacks: how often a location was called from
	 * the one frame of its stack. They are no samples, and are read only if stacks are wanted.
	 */
	OP_VECTOR(struct op_profile_sample) arcs;

	/* Samples that differ along the axis are shown side by side. */
	enum op_axis axis;
	OP_VECTOR(struct op_column) columns;

	struct op_baseline baseline;
};

void op_profile_deinit(struct op_profile *profile);

static inline bool op_profile_is_comparison(const struct op_profile *profile)
{
	return profile->baseline.columns.count;
}

/* The number of amounts in a row: one for each column, and then those of the baseline. */
static inline size_t op_profile_width(const struct op_profile *profile)
{
	return OP_MAX(profile->columns.count, 1) + profile->baseline.columns.count;
}

static inline const struct op_origin *op_sample_origin(const struct op_profile *profile,
						       const struct op_profile_sample *sample)
{
	return &profile->origins.items[sample->key.origin];
}

static inline const struct op_location *op_sample_location(const struct op_profile *profile,
							   const struct op_profile_sample *sample)
{
	return &profile->locations.items[sample->key.location];
}

static inline const struct op_profile_image *op_sample_image(const struct op_profile *profile,
							     const struct op_profile_sample *sample)
{
	return &profile->images.items[op_sample_location(profile, sample)->key.image];
}

static inline const struct op_symbol *op_sample_symbol(const struct op_profile *profile,
						       const struct op_profile_sample *sample)
{
	return &profile->symbols.items[op_sample_location(profile, sample)->symbol];
}

static inline struct op_stack_node *op_profile_stack_node(const struct op_profile *profile,
							  uint32_t id)
{
	return &profile->stacks.items[id - OP_FIRST_NODE];
}

const char *op_sample_application(const struct op_profile *profile,
				  const struct op_profile_sample *sample);

#endif
