#include "pp/load/frames.h"

#include "pp/model/build.h"
#include "pp/model/labels.h"
#include "pp/model/scripts.h"
#include "pp/model/stack.h"

#define NO_SCRIPT_NAME "[no script]"

/* What is known of a recorded stack, from its root to one of its frames. */
struct prefix {
	uint32_t chosen; /* the id of the same part of the new stack */
	uint32_t root;
	uint32_t script; /* the location of its innermost script frame, plus one */
	uint32_t vm_frame; /* likewise for the outermost frame of a final VM group */
	bool ends_in_script;
	bool ends_in_named_group;
	bool has_unknown;
};

struct chooser {
	struct op_profile *profile;
	enum op_frames frames;
	bool prefers_scripts;
	bool keeps_addresses; /* of JIT code, for a listing of its instructions */
	bool *is_runtime; /* by image */
	enum op_script_role *roles; /* by image */
	struct prefix *prefixes; /* by the recorded stacks' ids */

	/* The locations of those labels. */
	uint32_t no_script;
	uint32_t vm_code;
};

static uint32_t image_of(const struct op_profile *profile, uint32_t location)
{
	return profile->locations.items[location].key.image;
}

static enum op_image_kind kind_of(const struct op_profile *profile, uint32_t location)
{
	return op_location_image(profile, location)->image.kind;
}

static enum op_script_role role_of(const struct chooser *chooser, uint32_t location)
{
	return chooser->roles[image_of(chooser->profile, location)];
}

static uint32_t last_location(const struct op_profile *profile, uint32_t stack)
{
	return op_profile_stack_node(profile, stack)->key.location;
}

static uint32_t callers_of(const struct op_profile *profile, uint32_t stack)
{
	return op_profile_stack_node(profile, stack)->key.caller;
}

/*
 * Marks an image as a runtime if a script frame calls it directly. Such a callee is the
 * interpreter's loop, or JIT code that the loop has entered.
 */
static void note_runtime(struct chooser *chooser, uint32_t callers, uint32_t location)
{
	const struct op_profile *profile = chooser->profile;

	if (callers < OP_FIRST_NODE || callers_of(profile, callers) == OP_NO_STACK ||
	    role_of(chooser, last_location(profile, callers)) != OP_IN_INTERPRETER ||
	    !op_is_named_script(profile, last_location(profile, callers)) ||
	    kind_of(profile, location) == OP_IMAGE_SCRIPT)
		return;
	for (; callers >= OP_FIRST_NODE && (kind_of(profile, location) == OP_IMAGE_ANONYMOUS ||
					    kind_of(profile, location) == OP_IMAGE_SCRIPT);
	     callers = callers_of(profile, callers))
		location = last_location(profile, callers);
	if (kind_of(profile, location) == OP_IMAGE_FILE)
		chooser->is_runtime[image_of(profile, location)] = true;
}

static bool is_runtime_code(const struct chooser *chooser, uint32_t location)
{
	return chooser->is_runtime[image_of(chooser->profile, location)] ||
	       kind_of(chooser->profile, location) == OP_IMAGE_ANONYMOUS;
}

static struct op_stack_node node_for(uint32_t callers, uint32_t location)
{
	return (struct op_stack_node){ { callers, location }, location };
}

static uint32_t add_frame(struct op_profile *profile, uint32_t callers, struct op_stack_node node)
{
	uint32_t id = op_intern_stack(profile, callers, node.key.location);

	op_profile_stack_node(profile, id)->interrupted_location = node.interrupted_location;
	return id;
}

/*
 * Script frames take the place of their loop, and of the interpreter's frames that lead to it.
 * Those of a virtual machine take the place of their own native frame only.
 */
static uint32_t extend_mixed(const struct chooser *chooser, const struct prefix *caller,
			     struct op_stack_node node)
{
	struct op_profile *profile = chooser->profile;
	uint32_t stack = caller->chosen;
	enum op_script_role role = role_of(chooser, node.key.location);

	if ((caller->ends_in_named_group && is_runtime_code(chooser, node.key.location)) ||
	    (caller->vm_frame && role == OP_NO_SCRIPT))
		return stack;
	while (role == OP_IN_INTERPRETER && op_is_named_script(profile, node.key.location) &&
	       stack >= OP_FIRST_NODE && is_runtime_code(chooser, last_location(profile, stack)))
		stack = callers_of(profile, stack);
	return add_frame(profile, stack, node);
}

/* A native stack that is truncated needs no label to say so. */
static uint32_t extend_native(const struct chooser *chooser, const struct prefix *caller,
			      struct op_stack_node node)
{
	enum op_image_kind kind = kind_of(chooser->profile, node.key.location);

	if (kind == OP_IMAGE_SCRIPT ||
	    (kind == OP_IMAGE_LABEL && caller->ends_in_script && caller->chosen < OP_FIRST_NODE))
		return caller->chosen;

	/*
	 * The VM's frame is the only name for this JIT code. Use the outermost one, as a symbol
	 * would.
	 */
	if (caller->vm_frame && !chooser->keeps_addresses &&
	    op_is_nameless_jit_code(chooser->profile, node.key.location)) {
		uint32_t name = caller->vm_frame - 1;
		bool is_counted_apart =
			chooser->frames == OP_FRAMES_BOTH && role_of(chooser, name) == OP_IN_VM;

		node = node_for(caller->chosen, is_counted_apart ? chooser->vm_code : name);
	}
	return add_frame(chooser->profile, caller->chosen, node);
}

static struct prefix extend(const struct chooser *chooser, struct op_stack_node node)
{
	struct op_profile *profile = chooser->profile;
	const struct prefix *caller = &chooser->prefixes[node.key.caller];
	struct prefix prefix = *caller;
	enum op_script_role role = role_of(chooser, node.key.location);
	bool is_script = role == OP_IN_INTERPRETER || role == OP_IN_VM;
	bool is_named = op_is_named_script(profile, node.key.location);

	prefix.script = is_script ? node.key.location + 1 : caller->script;
	prefix.ends_in_script = is_script;
	prefix.ends_in_named_group =
		role == OP_IN_INTERPRETER && (is_named || caller->ends_in_named_group);
	prefix.vm_frame =
		role >= OP_IN_VM && is_named ? caller->vm_frame ?: node.key.location + 1 : 0;
	prefix.has_unknown |= is_script && !is_named;
	if (chooser->frames == OP_FRAMES_MIXED)
		prefix.chosen = extend_mixed(chooser, caller, node);
	else if (chooser->frames != OP_FRAMES_SCRIPT)
		prefix.chosen = extend_native(chooser, caller, node);
	else if (is_script)
		prefix.chosen = add_frame(profile, caller->chosen, node);
	return prefix;
}

/* A caller's id is always lower than its callee's. */
static void choose_for_callers(struct chooser *chooser)
{
	struct op_profile *profile = chooser->profile;
	uint32_t end = OP_FIRST_NODE + (uint32_t)profile->stacks.count;

	op_each (node, &profile->stacks)
		note_runtime(chooser, node->key.caller, node->key.location);
	op_each (sample, &profile->samples)
		note_runtime(chooser, sample->key.stack, sample->key.location);
	chooser->prefixes = op_alloc(end, sizeof(*chooser->prefixes));
	for (uint32_t root = 0; root < OP_FIRST_NODE; root++) {
		/*
		 * A script stack has its own marker for missing frames, so the native root does not
		 * matter.
		 */
		bool is_whole = chooser->frames == OP_FRAMES_SCRIPT && root != OP_NO_STACK;

		chooser->prefixes[root] =
			(struct prefix){ .chosen = is_whole ? OP_ROOT_WHOLE : root, .root = root };
	}
	for (uint32_t id = OP_FIRST_NODE; id < end; id++)
		chooser->prefixes[id] = extend(chooser, *op_profile_stack_node(profile, id));
}

/* Without a stack, the runtime can only be told by its name. */
static bool works_for_script(const struct chooser *chooser, uint32_t location, uint32_t script)
{
	const struct op_profile *profile = chooser->profile;
	const struct op_image *image = &op_location_image(profile, location)->image;

	if (chooser->prefers_scripts)
		return !op_image_is_kernel_code(image->kind);
	return op_is_named_as_runtime(image->path, op_location_image(profile, script)->image.path);
}

/*
 * Without stacks, a sample has a single frame. This chooses between its native and its script
 * frame.
 */
static void choose_without_stack(const struct chooser *chooser, struct op_sample_key *key,
				 const struct prefix *prefix)
{
	const struct op_profile *profile = chooser->profile;
	uint32_t script = prefix->script - 1;
	bool is_in_vm = chooser->prefixes[key->stack].vm_frame;

	key->stack = OP_NO_STACK;
	if (chooser->frames == OP_FRAMES_SCRIPT)
		key->location = prefix->script ? script : chooser->no_script;
	else if (is_in_vm)
		key->location = last_location(profile, prefix->chosen);
	else if (chooser->frames == OP_FRAMES_MIXED && prefix->script &&
		 op_is_named_script(profile, script) &&
		 works_for_script(chooser, key->location, script))
		key->location = script;
}

/* The label of a thread's state stays its innermost frame. Returns what the recorded stack had. */
static struct prefix choose_for_sample(const struct chooser *chooser, struct op_sample_key *key)
{
	struct op_profile *profile = chooser->profile;
	bool has_state = kind_of(profile, key->location) == OP_IMAGE_LABEL;
	struct prefix prefix = has_state ? chooser->prefixes[key->stack] :
					   extend(chooser, node_for(key->stack, key->location));
	uint32_t stack = prefix.chosen;

	if (prefix.root == OP_ROOT_NOT_SAMPLED || (has_state && prefix.root == OP_NO_STACK))
		return prefix;
	if (prefix.root == OP_NO_STACK) {
		choose_without_stack(chooser, key, &prefix);
		return prefix;
	}
	if (stack < OP_FIRST_NODE && chooser->frames == OP_FRAMES_SCRIPT)
		stack = op_intern_stack(profile, stack, chooser->no_script);
	if (has_state || stack < OP_FIRST_NODE) {
		key->stack = stack;
	} else {
		key->location = last_location(profile, stack);
		key->stack = callers_of(profile, stack);
	}
	return prefix;
}

static void choose_for_samples(const struct chooser *chooser, const struct op_query *query)
{
	struct op_profile *profile = chooser->profile;
	OP_TABLE(struct op_profile_sample) merged = { 0 };

	op_each (sample, &profile->samples) {
		struct op_sample_key key = sample->key;
		struct prefix recorded = choose_for_sample(chooser, &key);

		profile->script_samples += recorded.script ? sample->amount.count : 0;
		profile->partly_known_script_samples +=
			recorded.has_unknown ? sample->amount.count : 0;
		key.stack = query->wants_stacks ? key.stack : OP_NO_STACK;
		op_amount_add(&op_table_get(&merged, &key)->amount, sample->amount);
		if (chooser->frames == OP_FRAMES_BOTH && recorded.script &&
		    recorded.script - 1 != key.location &&
		    op_is_named_script(profile, recorded.script - 1)) {
			key.location = recorded.script - 1;
			op_amount_add(&op_table_get(&merged, &key)->amount, sample->amount);
		}
	}
	profile->samples.count = 0;
	op_each (sample, &merged)
		op_vector_push(&profile->samples, *sample);
	op_table_deinit(&merged);
}

static void choose_for_wakeups(const struct chooser *chooser)
{
	struct op_profile *profile = chooser->profile;
	typeof(profile->wakeups) recorded = profile->wakeups;

	profile->wakeups = (typeof(recorded)){ 0 };
	op_each (wakeup, &recorded) {
		choose_for_sample(chooser, &wakeup->key.waiter);

		/*
		 * Keep the native frames of interrupts and exiting processes, since only those
		 * identify them.
		 */
		struct op_profile_sample waker = { .key = wakeup->key.waker };

		if (!op_stack_has(profile, &waker, op_is_hardware_interrupt) &&
		    !op_stack_has(profile, &waker, op_is_ending_threads))
			choose_for_sample(chooser, &wakeup->key.waker);
		op_table_get(&profile->wakeups, &wakeup->key)->ns += wakeup->ns;
	}
	op_table_deinit(&recorded);
}

static bool has_script_image(const struct op_profile *profile)
{
	op_each (image, &profile->images) {
		if (image->image.kind == OP_IMAGE_SCRIPT)
			return true;
	}
	return false;
}

void op_choose_frames(struct op_profile *profile, const struct op_query *query)
{
	struct chooser chooser = { profile, query->frames, query->prefers_scripts,
				   .keeps_addresses =
					   query->wants_code && query->frames == OP_FRAMES_NATIVE };

	if (!has_script_image(profile) && query->frames != OP_FRAMES_SCRIPT) {
		op_each (sample, &profile->samples)
			sample->key.stack = query->wants_stacks ? sample->key.stack : OP_NO_STACK;
		return;
	}
	if (query->frames == OP_FRAMES_SCRIPT)
		chooser.no_script = op_intern_label(profile, NO_SCRIPT_NAME);
	if (query->frames == OP_FRAMES_BOTH)
		chooser.vm_code = op_intern_label(profile, OP_VM_CODE_NAME);
	chooser.roles = op_alloc(profile->images.count, sizeof(*chooser.roles));
	for (size_t i = 0; i < profile->images.count; i++)
		chooser.roles[i] = op_script_role(&profile->images.items[i].image);
	chooser.is_runtime = op_alloc(profile->images.count, sizeof(*chooser.is_runtime));
	choose_for_callers(&chooser);
	choose_for_samples(&chooser, query);
	choose_for_wakeups(&chooser);
	free(chooser.roles);
	free(chooser.is_runtime);
	free(chooser.prefixes);
	if (query->frames == OP_FRAMES_SCRIPT && profile->samples.count && !profile->script_samples)
		op_profile_warn(
			profile,
			"none of these samples has a script frame; if they are of Python, Ruby, "
			"PHP, Java or JavaScript, the notices in opreport --stats say why");
}
