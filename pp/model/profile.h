/*
 * A profile holds the samples that a query selected, added up and named. Every view reads this and
 * nothing else, so totals agree everywhere. Its items refer to each other by their indexes in the
 * tables of struct op_profile. Its strings are pooled, so equal ones have equal pointers.
 */
#ifndef PP_MODEL_PROFILE_H
#define PP_MODEL_PROFILE_H

#include "libop/image/image.h"
#include "libop/image/jit/jit_code.h"
#include "libop/session/format/window.h"
#include "pp/model/amount.h"
#include "pp/model/provenance.h"
#include "pp/model/tasks.h"
#include "pp/query/query.h"

struct op_profile_event {
	struct op_event event;
	bool is_selected;
	struct op_amount selected; /* before idle samples and symbols are left out */
	struct op_amount idle;
	struct op_event_time time;
};

struct op_profile_image {
	struct op_digest key; /* a digest of its kind, id and path */
	struct op_image image;
	const char *label; /* its path, followed by "@ID" if two builds share that */

	/* These come from the first run that had the image. */
	int images_fd;
	const char *kernel_release;
	const char *vmlinux;

	/* The file that was taken for the image if the recording has no ids, or else NULL. */
	const char *located_path;

	struct op_jit_code *jit; /* NULL unless it is JIT code */

	/* The link address of _stext, if the kernel's addresses are shown as in vmlinux. */
	uint64_t address_shift;

	const char *why_unnamed; /* why some of its code has no name, or NULL */

	/* How to get its source lines, if they were wanted and are missing; otherwise NULL. */
	const char *why_no_lines;

	bool lacks_all_names; /* its names should exist, but none were found */
	bool has_vm_names; /* it is JIT code, and frames of a virtual machine name it */

	/* It is a program or a library, and a debug file could add to the names that were found. */
	bool lacks_debug_file;
};

enum op_symbol_kind {
	OP_SYMBOL_NONE, /* stands for all code of its image that no symbol covers */
	OP_SYMBOL_STRIPPED, /* a function with known bounds, but no name */
	OP_SYMBOL_NAMED,
	OP_SYMBOL_INLINED,
};

/* The file is NULL if it is unknown, or if the query did not ask for lines. */
struct op_source_line {
	const char *file;
	unsigned number;
};

struct op_symbol_key {
	uint64_t identity; /* its address, or for inlined and JIT code its name's string id */
	uint32_t image;
	uint32_t kind;
};

struct op_symbol {
	struct op_symbol_key key;
	uint64_t address;
	uint64_t size; /* 0 if unknown */
	const char *raw_name;
	const char *name; /* as shown */

	/*
	 * The symbol that its samples are reported under: usually itself, but for an inlined
	 * function the out-of-line copy if there is one.
	 */
	uint32_t counts_as;

	bool is_included;
	bool is_excluded;
	struct op_source_line line;
};

struct op_location_key {
	uint64_t offset;
	uint32_t image;

	/*
	 * This tells apart locations with the same offset. In JIT code it is one more than the
	 * index of the op_jit_load that was there at the time, or 0 if none was.
	 */
	uint32_t variant;
};

/* One offset in one image. A source sets its key, and pp/names/ fills in the rest. */
struct op_location {
	struct op_location_key key;
	uint64_t address; /* as linked */
	uint32_t symbol;
	struct op_source_line line;

	/* The index in the profile's inlined calls of the outermost one at this location. */
	uint32_t first_inlined;

	uint32_t inlined_count;
};

#define OP_UNKNOWN_FUNCTION UINT32_MAX

/* In a script image, a location's offset is the index of one of these. */
struct op_script_place {
	uint32_t function; /* a string id, or OP_UNKNOWN_FUNCTION */
	uint32_t file; /* a string id */
	uint32_t first_line;
	uint32_t line;
};

struct op_script_place_item {
	struct op_script_place key;
};

struct op_inlined_call {
	uint32_t symbol;
	struct op_source_line called_at;
};

struct op_stack_node_key {
	uint32_t caller; /* a node's id, or an enum op_stack_root */
	uint32_t location; /* the return address less one, which is in the call instruction */
};

/* One calling frame. Its id also stands for the whole stack from there to the root. */
struct op_stack_node {
	struct op_stack_node_key key;

	/*
	 * The kernel's call chains do not tell return addresses from interrupted instructions. So
	 * for a frame in the kernel, this is the location of the address itself, without the one
	 * subtracted. The stack iterator uses it if the callee proves to be an interrupt entry. In
	 * other frames it equals key.location.
	 */
	uint32_t interrupted_location;
};

/* Samples with this in place of an application are reported under their image's name. */
#define OP_NO_APPLICATION UINT32_MAX

/* An origin can have these flags, as well as those of a context. */
#define OP_ORIGIN_IN_BASELINE (UINT32_C(1) << 31)
#define OP_ORIGIN_NOT_SEPARATE (UINT32_C(1) << 30) /* it was recorded without --separate */

/* An origin is an event and a context, less the fields that the query merges. */
struct op_origin_key {
	uint32_t event;
	uint32_t application; /* a string id; with --by, that of the command name or the cgroup */
	uint32_t flags; /* enum op_context_flag */
	int32_t tgid;
	int32_t tid;
	int32_t cpu;
	uint32_t cgroup; /* a string id, set only by op_select_windows */

	/* These are set if the query wants threads. op_select_windows sets comm too. */
	uint32_t comm; /* the string id of the thread's name */
	uint32_t program; /* the string id of the application, whatever --by is */
	uint32_t thread; /* in the profile's tasks, or OP_NO_THREAD */

	uint64_t run; /* its index in the provenance, if the query wants runs */
};

struct op_origin {
	struct op_origin_key key;
	uint32_t column;
	uint32_t run_column; /* where its samples count again if runs are kept apart, or else 0 */

	/* Like comm, but with "*" for the numbers that tell a pool's threads apart. */
	uint32_t pool;
};

struct op_sample_key {
	uint32_t origin;
	uint32_t location;
	uint32_t stack; /* the node of its innermost caller, or an enum op_stack_root */
	uint32_t slice; /* 0 unless the query wants a timeline */
};

/* The sum of all recorded samples with one origin, location, stack and slice. */
struct op_profile_sample {
	struct op_sample_key key;
	struct op_amount amount;
};

/* How long threads waited with one stack until they were woken from another. */
struct op_wakeup {
	struct {
		struct op_sample_key waiter;
		struct op_sample_key waker;
	} key;
	uint64_t ns;
};

/* How often control went from one location to another. */
struct op_transfer {
	struct {
		uint32_t from;
		uint32_t to;
	} key;
	uint64_t count;
	uint64_t mispredicted;
};

/* One step of the timeline, which covers one or more consecutive windows. */
struct op_slice {
	uint64_t key; /* grows with its start */
	uint64_t start_ns;
	uint64_t end_ns;
};

enum op_axis { OP_AXIS_EVENT, OP_AXIS_TGID, OP_AXIS_TID, OP_AXIS_CPU, OP_AXES };

struct op_column {
	uint32_t event;
	bool has_value; /* false for samples that were not separated along the axis */
	int32_t value;
	struct op_amount total;
};

enum op_side { OP_NEW, OP_OLD, OP_SIDES };

struct op_compared_run {
	enum op_side side;
	double size; /* 1, or with OP_PER_TIME its length in units of the new side's */
	uint64_t start_ns;
};

/* An old and a new run that were made one after the other. */
struct op_run_pair {
	size_t runs[OP_SIDES]; /* their indexes */
};

/* The old side of a comparison. Its samples are in the profile too, under columns of their own. */
struct op_baseline {
	/* Item i matches the profile's column i, and is the column number columns.count + i. */
	OP_VECTOR(struct op_column) columns;

	/* The old columns and samples refer to these, and not to the profile's. */
	struct op_provenance provenance;
	OP_VECTOR(struct op_profile_event) events;
	OP_TABLE(struct op_slice) slices;

	enum op_basis basis;
	bool is_basis_a_guess; /* only a part of a command was sampled */
	OP_VECTOR(struct op_compared_run) runs; /* of both sides, the new one first */
	OP_VECTOR(struct op_run_pair) pairs; /* empty unless the sides took enough turns */
	bool keeps_runs_apart; /* there is one column, and a row has an amount for each run too */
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
	OP_TABLE(struct op_script_place_item) script_places;
	OP_TABLE(struct op_stack_node) stacks; /* their ids start at OP_FIRST_NODE */
	OP_TABLE(struct op_origin) origins;
	OP_TABLE(struct op_slice) slices; /* in no order */
	OP_VECTOR(struct op_profile_sample) samples;

	/* How many samples were recorded with script frames, and with unknown ones among those. */
	uint64_t script_samples;
	uint64_t partly_known_script_samples;

	struct op_profile_tasks tasks;
	OP_TABLE(struct op_wakeup) wakeups; /* only if the query wants wakers */

	/*
	 * These two are read only if the query wants branches. A straight run goes from a branch's
	 * target to the next branch that was taken, so all code between them ran.
	 */
	OP_TABLE(struct op_transfer) branches;
	OP_TABLE(struct op_transfer) straight_runs;

	/*
	 * OProfile's recordings have arcs in place of stacks. An arc says how often its location
	 * was called from the single frame of its stack. Arcs do not count as samples, and are read
	 * only if the query wants stacks.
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

/* The number of amounts in a row: one for each column, then the baseline's, and then the runs'. */
static inline size_t op_profile_width(const struct op_profile *profile)
{
	const struct op_baseline *baseline = &profile->baseline;

	return OP_MAX(profile->columns.count, 1) + baseline->columns.count +
	       (baseline->keeps_runs_apart ? baseline->runs.count : 0);
}

static inline const struct op_origin *op_sample_origin(const struct op_profile *profile,
						       const struct op_profile_sample *sample)
{
	return &profile->origins.items[sample->key.origin];
}

static inline void op_add_sample_to_row(struct op_amount *amounts, const struct op_profile *profile,
					const struct op_profile_sample *sample)
{
	const struct op_origin *origin = op_sample_origin(profile, sample);

	op_amount_add(&amounts[origin->column], sample->amount);
	if (origin->run_column)
		op_amount_add(&amounts[origin->run_column], sample->amount);
}

static inline uint32_t op_origin_process(const struct op_profile *profile,
					 const struct op_origin *origin)
{
	uint32_t thread = origin->key.thread;

	return thread ? (uint32_t)profile->tasks.threads.items[thread - 1].key.process :
			OP_NO_PROCESS;
}

static inline const struct op_profile_image *op_location_image(const struct op_profile *profile,
							       uint32_t location)
{
	return &profile->images.items[profile->locations.items[location].key.image];
}

static inline const struct op_symbol *op_location_symbol(const struct op_profile *profile,
							 uint32_t location)
{
	return &profile->symbols.items[profile->locations.items[location].symbol];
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
