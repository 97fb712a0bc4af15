#include "daemon/vm/hotspot/sites.h"

#include "daemon/vm/hotspot/methods.h"
#include "daemon/vm/hotspot/scopes.h"
#include "daemon/vm/outlook.h"

enum { WORD = sizeof(uint64_t), WORK_OF_A_SITE = 10 };

static bool is_described(const void *context, uint64_t address,
			 const struct op_decoded_instruction *instruction)
{
	const struct op_blob *blob = context;

	return op_is_call(instruction) ? blob->kind == OP_NATIVE_WRAPPER ||
						 op_described_pc_at(blob, instruction->next) :
					 op_described_pc_at(blob, address) != NULL;
}

static bool is_never_whole(const void *context, uint64_t address,
			   const struct op_decoded_instruction *instruction)
{
	(void)context;
	(void)address;
	(void)instruction;
	return false;
}

static void set_depth(struct op_vm_site *site, int32_t depth, const struct op_outlook *outlook)
{
	if (depth < 0 || depth % WORD)
		return;
	site->depth = depth;
	site->flags |= OP_SITE_HAS_DEPTH;
	if (depth < WORD || (outlook->saves_frame_pointer && outlook->saved_at == depth - WORD))
		site->flags |= OP_SITE_KEEPS_FRAME_POINTER;
}

static void measure_nmethod(const struct op_blob *blob, struct op_text *text, uint64_t pc,
			    struct op_vm_site *site)
{
	struct op_outlook outlook = op_look_ahead(text, pc, is_described, blob);
	int32_t whole = (int32_t)OP_MAX(blob->frame_size, WORD) - WORD;

	/* An epilogue may end in a jump, to throw an exception for example. */
	bool is_gone = outlook.end == OP_FRAME_IS_GONE ||
		       (outlook.end == OP_LEAVES_CODE && outlook.rise > 0);

	set_depth(site, outlook.rise + (is_gone ? 0 : whole), &outlook);
	if (outlook.end == OP_FRAME_IS_GONE ||
	    (outlook.end == OP_FRAME_IS_WHOLE && !outlook.rise && blob->kind == OP_COMPILED_METHOD))
		site->flags |= OP_SITE_IS_SURE;
}

/* Most stubs have a frame record or no frame at all, so only their two ends are measured. */
static void measure_stub(struct op_text *text, uint64_t pc, struct op_vm_site *site)
{
	struct op_outlook outlook = op_look_ahead(text, pc, is_never_whole, NULL);

	if (outlook.end == OP_FRAME_IS_GONE) {
		set_depth(site, outlook.rise, &outlook);
		if (!outlook.sets_frame_pointer)
			site->flags |= OP_SITE_KEEPS_FRAME_POINTER;
	}
}

static bool name_scopes(struct op_hotspot *jvm, struct op_blob *blob,
			const struct op_scopes *scopes, struct op_vm_names *names)
{
	for (size_t i = scopes->count; i-- > 0;) {
		struct op_java_method *method =
			op_java_method_in(jvm, &blob->code, scopes->items[i].method);
		struct op_script_frame *frame =
			method ? op_java_method_frame(jvm, method, scopes->items[i].bci) : NULL;

		if (!frame)
			return false;
		op_vector_push(names, frame);
		blob->method_name = method->name;
	}
	return true;
}

static bool describe_nmethod(struct op_hotspot *jvm, struct op_blob *blob, uint64_t pc,
			     bool was_called, struct op_vm_site *site, struct op_vm_names *names)
{
	const struct op_described_pc *described = was_called ? op_described_pc_at(blob, pc) : NULL;
	struct op_text text = op_vm_code_text(&blob->code);
	struct op_scopes scopes;

	if (was_called && (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1])) {
		site->flags |= OP_SITE_IS_DEOPT_HANDLER;
		return true;
	}
	if (described) {
		site->flags |= OP_SITE_MAY_CALL_JAVA | OP_SITE_FOLLOWS_CALL | OP_SITE_IS_SURE;
		set_depth(site, (int32_t)blob->frame_size - WORD, &(struct op_outlook){ 0 });
		return op_decode_scopes(&jvm->layout, blob, described, &scopes) &&
		       name_scopes(jvm, blob, &scopes, names);
	}

	/* A stray word that points into the code gets no names. */
	if (was_called && !(site->flags & OP_SITE_FOLLOWS_CALL))
		return true;

	/* Continuation.enterSpecial is such a wrapper. */
	if (was_called && blob->kind == OP_NATIVE_WRAPPER)
		site->flags |= OP_SITE_MAY_CALL_JAVA;
	measure_nmethod(blob, &text, pc, site);
	op_find_scopes(&jvm->layout, blob, pc, &scopes);
	return name_scopes(jvm, blob, &scopes, names);
}

static bool describe_stub(struct op_hotspot *jvm, const struct op_blob *blob, uint64_t pc,
			  bool was_called, struct op_vm_site *site, struct op_vm_names *names)
{
	struct op_text text = op_vm_code_text(&blob->code);
	struct op_script_frame *name = op_vm_may_read(&jvm->vm.memory) ?
					       op_blob_stub_name(jvm, blob, pc - was_called) :
					       NULL;

	if (pc == jvm->call_stub_return || op_after_prefix(blob->name, "upcall"))
		site->flags |= OP_SITE_MAY_CALL_JAVA;
	measure_stub(&text, pc, site);
	op_vector_push(names, name);
	return name;
}

const struct op_vm_site *op_hotspot_site(struct op_hotspot *jvm, uint64_t pc, bool was_called)
{
	const struct op_vm_site *known = op_code_map_site(&jvm->vm.code, pc, was_called);
	struct op_blob *blob = known ? NULL : op_blob_at(jvm, pc - was_called);

	if (!blob || !op_facts_have_room(&jvm->vm.facts) ||
	    !op_vm_may_work(&jvm->vm.memory, WORK_OF_A_SITE))
		return known;

	struct op_text text = op_vm_code_text(&blob->code);
	struct op_vm_site site = { .code = &blob->code };
	auto_vector struct op_vm_names names = { 0 };

	if (was_called && op_follows_call(&text, pc))
		site.flags |= OP_SITE_FOLLOWS_CALL;
	if (op_is_nmethod(blob) ? !describe_nmethod(jvm, blob, pc, was_called, &site, &names) :
				  !describe_stub(jvm, blob, pc, was_called, &site, &names))
		return NULL;
	return op_code_map_add_site(&jvm->vm.code, pc, was_called, site, &names);
}

uint64_t op_hotspot_callee_name(struct op_hotspot *jvm, const struct op_blob *blob, uint64_t pc)
{
	const struct op_described_pc *described = op_described_pc_at(blob, pc);
	struct op_scopes scopes;

	if (!described || !op_decode_scopes(&jvm->layout, blob, described, &scopes))
		return 0;

	const struct op_scope *call = &scopes.items[scopes.count - 1];
	struct op_java_method *method = op_java_method_in(jvm, &blob->code, call->method);

	return method ? op_java_callee_name(jvm, method, call->bci) : 0;
}
