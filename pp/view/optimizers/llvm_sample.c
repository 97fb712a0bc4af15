/*
 * LLVM's text format for sample profiles, which "clang -fprofile-sample-use" reads. It has a tree
 * for each function, whose branches are the calls that were inlined, and a count for each line.
 */
#include <inttypes.h>

#include "libutil/log.h"
#include "pp/view/optimizers/common.h"

#define NO_CALLER UINT32_MAX

enum { NOTABLE_PERCENT = 5 };

/* A place in a body. Its line counts from the one on which the function is declared. */
struct site {
	uint32_t body;
	uint16_t line;
	uint16_t discriminator;
};

/* A function, or a copy of it that is inlined at a site. */
struct body {
	struct {
		struct site called_at; /* its body is NO_CALLER unless this one is inlined */
		uint64_t name;
	} key;
	uint64_t total;
	uint64_t entries;
};

enum item_kind { LINE, CALL_TARGET, INLINED_CALL };

/* One thing to print in a body. */
struct item {
	struct {
		struct site site;
		uint32_t kind;
		uint32_t subject; /* the target's name, or the inlined body */
	} key;
	uint64_t count;
};

struct sample_profile {
	struct op_execution execution;
	struct op_source_map *source_map;
	struct op_source_frames frames;
	struct op_string_pool names;
	OP_TABLE(struct body) bodies;
	OP_TABLE(struct item) items;
	uint64_t runs;
	uint64_t runs_without_lines;
};

static void sample_profile_deinit(struct sample_profile *self)
{
	op_source_map_close(self->source_map);
	op_vector_deinit(&self->frames);
	op_string_pool_deinit(&self->names);
	op_table_deinit(&self->bodies);
	op_table_deinit(&self->items);
	op_execution_deinit(&self->execution);
}

/*
 * clang packs several numbers into a discriminator, from the low bits up. A set bit stands for 0.
 * Otherwise a number takes 7 bits, or 14 if the seventh is set.
 */
static unsigned take_component(unsigned *packed)
{
	unsigned bits = *packed;
	unsigned low = bits >> 1 & 0x1f;

	if (bits & 1) {
		*packed >>= 1;
		return 0;
	}
	*packed >>= bits & 0x40 ? 14 : 7;
	return bits & 0x40 ? (bits >> 7 & 0x7f) << 5 | low : low;
}

/* Each run of a loop that is unrolled or vectorized stands for several of the source's. */
static unsigned duplication_factor(unsigned discriminator)
{
	take_component(&discriminator);
	return take_component(&discriminator) ?: 1;
}

/* The format has no way to quote a name, and no compiler of LLVM's makes one that needs it. */
static bool is_writable(const char *name)
{
	for (const char *at = name; at && *at; at++) {
		if ((unsigned char)*at <= ' ' || *at == 0x7f)
			return false;
	}
	return name && *name && !strchr("#[!", *name) && !(*name >= '0' && *name <= '9');
}

static bool find_frames(struct sample_profile *self, uint64_t address)
{
	op_source_map_frames(self->source_map, address, &self->frames);
	op_each (frame, &self->frames) {
		if (!frame->first_line || !is_writable(frame->function))
			return false;
	}
	return true;
}

static struct item *item_at(struct sample_profile *self, struct site site, enum item_kind kind,
			    uint32_t subject)
{
	const struct item asked = { .key = { site, kind, subject } };

	return op_table_get(&self->items, &asked.key);
}

/* Goes down the frames that were last found, and adds runs to each body. Returns the last site. */
static struct site descend(struct sample_profile *self, uint64_t runs, uint64_t entries)
{
	struct site site = { .body = NO_CALLER };

	for (size_t i = self->frames.count; i-- > 0;) {
		struct op_source_frame frame = self->frames.items[i];
		const struct body asked = { .key = { site, op_string_pool_add(&self->names,
									      frame.function) } };
		uint32_t body = op_table_intern(&self->bodies, &asked.key);

		self->bodies.items[body].total += runs;
		if (site.body == NO_CALLER)
			self->bodies.items[body].entries += entries;
		else
			item_at(self, site, INLINED_CALL, body);
		site = (struct site){ body, (uint16_t)(frame.line - frame.first_line),
				      (uint16_t)take_component(&frame.discriminator) };
	}
	return site;
}

/* A line ran as often as its busiest instruction. To the compiler, a count of 0 means cold. */
static void add_instruction(struct sample_profile *self,
			    const struct op_counted_instruction *instruction, uint64_t entries)
{
	self->runs += instruction->runs;
	if (!find_frames(self, instruction->address)) {
		self->runs_without_lines += instruction->runs;
		return;
	}

	const struct op_source_frame innermost = self->frames.items[0];
	uint64_t runs = instruction->runs * duplication_factor(innermost.discriminator);
	struct site site = descend(self, runs, entries);

	if (innermost.line) {
		struct item *line = item_at(self, site, LINE, 0);

		line->count = OP_MAX(line->count, runs);
	}
}

/* A part that the compiler has split off is entered by a jump, which is no call. */
static void add_function(struct sample_profile *self, const struct op_counted_function *function)
{
	uint64_t entries = strstr(function->name, ".cold") ? 0 : function->entries;

	op_each (instruction, &function->instructions)
		add_instruction(self, instruction,
				instruction->address == function->key ? entries : 0);
}

static void add_call(struct sample_profile *self, const struct op_counted_branch *branch)
{
	const struct op_execution *execution = &self->execution;
	const struct op_counted_function *callee = op_execution_function(execution, branch->key.to);
	const struct op_counted_instruction *from =
		op_execution_instruction(execution, branch->key.from);

	if (!from || !callee || callee->key != branch->key.to || strstr(callee->name, ".cold") ||
	    (callee == op_execution_function(execution, from->address) &&
	     from->flow != OP_FLOW_CALL && from->flow != OP_FLOW_INDIRECT_CALL) ||
	    !find_frames(self, callee->key))
		return;

	uint32_t name = op_string_pool_add(&self->names,
					   self->frames.items[self->frames.count - 1].function);

	if (!find_frames(self, from->address))
		return;

	struct site site = descend(self, 0, 0);

	item_at(self, site, LINE, 0);
	item_at(self, site, CALL_TARGET, name)->count += branch->count;
}

/* Within a body, inlined calls come last. A line's targets follow it. */
static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;
	const uint64_t keys[][2] = {
		{ a->key.site.body, b->key.site.body },
		{ a->key.kind == INLINED_CALL, b->key.kind == INLINED_CALL },
		{ a->key.site.line, b->key.site.line },
		{ a->key.site.discriminator, b->key.site.discriminator },
		{ a->key.kind, b->key.kind },
		{ b->count, a->count },
	};

	for (size_t i = 0; i < OP_COUNT_OF(keys); i++) {
		if (keys[i][0] != keys[i][1])
			return OP_COMPARE(keys[i][0], keys[i][1]);
	}
	return OP_COMPARE(a->key.subject, b->key.subject);
}

static const char *name_of(const struct sample_profile *self, uint64_t name)
{
	return op_string_pool_text(&self->names, (uint32_t)name);
}

static void begin_line(struct site site, int depth, FILE *out)
{
	fprintf(out, "\n%*s%u", depth, "", site.line);
	if (site.discriminator)
		fprintf(out, ".%u", site.discriminator);
}

static void print_items(const struct sample_profile *self, uint32_t body, int depth, FILE *out)
{
	size_t first = body ? op_vector_count_up_to(&self->items, key.site.body, body - 1) : 0;

	for (size_t i = first; i < self->items.count; i++) {
		const struct item *item = &self->items.items[i];

		if (item->key.site.body != body)
			break;
		if (item->key.kind == CALL_TARGET) {
			fprintf(out, " %s:%" PRIu64, name_of(self, item->key.subject), item->count);
			continue;
		}
		begin_line(item->key.site, depth, out);
		if (item->key.kind == LINE) {
			fprintf(out, ": %" PRIu64, item->count);
			continue;
		}

		const struct body *inlined = &self->bodies.items[item->key.subject];

		fprintf(out, ": %s:%" PRIu64, name_of(self, inlined->key.name), inlined->total);
		print_items(self, item->key.subject, depth + 1, out);
	}
}

static void print_profile(struct sample_profile *self, FILE *out)
{
	op_vector_sort(&self->items, compare_items);
	for (uint32_t i = 0; i < self->bodies.count; i++) {
		const struct body *body = &self->bodies.items[i];

		if (body->key.called_at.body != NO_CALLER || !body->total)
			continue;
		fprintf(out, "%s:%" PRIu64 ":%" PRIu64, name_of(self, body->key.name), body->total,
			body->entries);
		print_items(self, i, 1, out);
		fputc('\n', out);
	}
}

#define REMEDY "build it with \"clang -g -fdebug-info-for-profiling\""

static int build(struct sample_profile *self, const struct op_profile *profile,
		 const struct op_view_options *options, struct op_error *err)
{
	struct op_execution *execution = &self->execution;

	if (op_open_for_optimizer(execution, profile, options, err) < 0)
		return -1;
	self->source_map = op_image_files_source_map(&execution->files);
	if (!self->source_map)
		return op_fail(err,
			       "%s has no debug information; " REMEDY
			       ", or give its debug file with --image-path",
			       op_execution_label(execution));
	op_execution_count(execution);
	op_each (function, &execution->functions)
		add_function(self, function);
	op_each (branch, &execution->branches)
		add_call(self, branch);
	if (self->runs == self->runs_without_lines)
		return op_fail(err,
			       "the debug information of %s does not say where its functions "
			       "begin; " REMEDY,
			       op_execution_label(execution));
	return 0;
}

static int check_profile(const struct op_profile *profile, const struct op_view_options *options,
			 struct op_error *err)
{
	op_auto(sample_profile_deinit) struct sample_profile self = { 0 };

	return build(&self, profile, options, err);
}

static int write_profile(const struct op_profile *profile, const struct op_view_options *options,
			 FILE *out, struct op_error *err)
{
	op_auto(sample_profile_deinit) struct sample_profile self = { 0 };

	if (build(&self, profile, options, err) < 0)
		return -1;
	print_profile(&self, out);
	op_remark_on_execution(&self.execution);
	if (op_percent(self.runs_without_lines, self.runs) > NOTABLE_PERCENT)
		op_log("warning: %.0f%% of what ran has no lines, and is left out; " REMEDY,
		       op_percent(self.runs_without_lines, self.runs));
	return 0;
}

const struct op_view op_llvm_sample_view = {
	.format = "llvm-sample",
	.columns = OP_COLUMNS_BY_EVENT,
	.traits = OP_OPTIMIZER_TRAITS,
	.check = check_profile,
	.write = write_profile,
};
