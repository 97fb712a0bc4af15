#include "daemon/aggregate/entry_keys.h"

#include "daemon/script/functions.h"
#include "libutil/units.h"

/* The image's id in the open window. At its first use there, the image is kept if it is not yet. */
static uint32_t window_image(struct op_key_maker *maker, const struct op_task *task,
			     const struct op_place *place)
{
	struct op_live_image *image = place->image;

	if (image->draining.window_serial != maker->window_serial) {
		image->draining.window_serial = maker->window_serial;
		image->draining.window_image = (uint32_t)maker->batch->images.count;
		op_vector_push(&maker->batch->images, op_live_image_hold(image));
		op_machine_keep(maker->machine, task, place);
	}
	return image->draining.window_image;
}

/* The id of the frame's attribute set in the open window. */
static uint32_t script_offset(struct op_key_maker *maker, struct op_script_frame *frame)
{
	const struct op_script_function *function = frame->function;
	auto_buffer struct op_buffer set = { 0 };

	if (frame->window_serial == maker->window_serial)
		return frame->attributes;
	op_attributes_put_text(&set, OP_KEY_LANGUAGE, function->language->name);
	if (function->name) {
		op_attributes_put_text(&set, OP_KEY_FUNCTION, function->name);
		op_attributes_put_text(&set, OP_KEY_FILE, function->file);
		op_attributes_put_number(&set, OP_KEY_LINE, frame->line);
		op_attributes_put_number(&set, OP_KEY_FIRST_LINE, function->lines.first_line);
	}
	frame->window_serial = maker->window_serial;
	frame->attributes = op_attribute_pool_add(&maker->batch->window.attribute_sets, &set);
	return frame->attributes;
}

/*
 * Adds the callers to the window's tree of stacks, and returns the innermost one's node id, or the
 * root if there is none. The sampled instruction is not a node: it goes into the entry's key.
 */
static uint32_t add_callers(struct op_key_maker *maker, const struct op_task *task,
			    enum op_stack_root root, const struct op_frame *callers, size_t count)
{
	struct op_window *window = &maker->batch->window;

	if (count == 0)
		return root;
	if (window->nodes.count >= OP_LARGEST_WINDOW)
		return OP_ROOT_SKIPPED;
	for (size_t depth = 0; depth < count; depth++) {
		const struct op_frame *frame = &callers[count - 1 - depth];

		maker->nodes[depth] = (struct op_node){
			.offset = frame->place.image->kind == OP_IMAGE_SCRIPT ?
					  script_offset(maker, frame->script) :
					  frame->place.offset,
			.image = window_image(maker, task, &frame->place),
			.is_return_address = frame->is_return_address,
		};
	}
	return op_window_add_stack(window, root, maker->nodes, count, maker->node_hashes);
}

struct op_entry_key op_key_of_frames(struct op_key_maker *maker, const struct op_task *task,
				     enum op_stack_root root, const struct op_frame *frames,
				     size_t count)
{
	uint32_t callers = add_callers(maker, task, root, frames + 1, count - 1);

	return (struct op_entry_key){ .offset = frames[0].place.offset,
				      .image = window_image(maker, task, &frames[0].place),
				      .caller = callers };
}

/*
 * A jitdump says when each piece of code was at its address, so a sample that has such code in its
 * stack is stored with its moment: its millisecond in the window, from 1. Other samples get 0.
 */
static uint32_t moment_of(const struct op_window *window, const struct op_placed_sample *sample,
			  const struct op_stack *stack)
{
	const struct op_live_image *code = sample->task->process->jit_code;

	if (!code || !code->jit.dump)
		return 0;

	uint64_t moment = (sample->record->time - window->monotonic_start) / OP_MILLISECOND + 1;

	for (size_t i = 0; i < stack->count && moment <= OP_LAST_MOMENT; i++) {
		if (stack->frames[i].place.image == code)
			return (uint32_t)moment;
	}
	return 0;
}

struct op_entry_key op_key_of_sample(struct op_key_maker *maker,
				     const struct op_placed_sample *sample,
				     const struct op_stack *stack)
{
	struct op_entry_key key =
		op_key_of_frames(maker, sample->task, stack->root, stack->frames, stack->count);

	key.event = sample->record->event;
	key.moment = moment_of(&maker->batch->window, sample, stack);
	return key;
}
