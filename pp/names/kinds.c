#include "pp/names/kinds.h"

#define NO_KERNEL_FILE                                                                       \
	"its file was not found; install the kernel's debug package, or give the file with " \
	"--image-path"

static const struct op_naming_kind kinds[OP_IMAGE_KINDS] = {
	[OP_IMAGE_UNKNOWN] = {
		.name_location = op_name_as_unknown,
		.why_unnamed = "no mapping is known here; record as root, and at a rate that loses "
			       "no task records",
	},
	[OP_IMAGE_FILE] = {
		.find_names = op_find_file_names,
		.name_location = op_name_from_symtab,
		.why_no_lines = "build it with -g, or install its debug package",
		.why_no_code = "this build is no longer at its path, and was not kept; give a copy "
			       "with --image-path",
	},
	[OP_IMAGE_KERNEL] = {
		.find_names = op_find_kernel_names,
		.name_location = op_name_from_symtab,
		.holds_idle_loop = true,
		.why_no_lines = "install the kernel's debug package, or give vmlinux with "
				"--image-path",
		.why_no_code = NO_KERNEL_FILE,
	},
	[OP_IMAGE_ANONYMOUS] = {
		.find_names = op_find_jit_names,
		.name_location = op_name_from_jit_code,
		.why_unnamed = "its runtime did not name this code, or it changed just then; a "
			       "shorter --window narrows that down",
		.why_no_code = "only a jitdump holds the code that a runtime makes (node "
			       "--perf-prof, libopagent); a perf map has just names",
	},
	[OP_IMAGE_VDSO] = {
		.find_names = op_find_vdso_names,
		.name_location = op_name_from_symtab,
	},
	[OP_IMAGE_OTHER_KERNEL_CODE] = {
		.name_location = op_name_as_unknown,
		.why_unnamed = "it is in no module or BPF program that we could see; record as root",
	},
	[OP_IMAGE_MODULE] = {
		.find_names = op_find_module_names,
		.name_location = op_name_from_symtab,
		.why_no_lines = "install the kernel's debug package, or give the module with "
				"--image-path",
		.why_no_code = NO_KERNEL_FILE,
	},
	[OP_IMAGE_KERNEL_FUNCTION] = {
		.name_location = op_name_after_image,
	},
	[OP_IMAGE_LABEL] = {
		.name_location = op_name_after_image,
	},
	[OP_IMAGE_SCRIPT] = {
		.name_location = op_name_from_script,
		.why_unnamed = "the script's frames could not be read just then",
		.why_no_code = "a script has no machine code; --frames=native shows its interpreter's",
	},
};

const struct op_naming_kind *op_naming_kind_of(const struct op_profile_image *image)
{
	enum op_image_kind kind = image->image.kind;
	bool has_row = kind < OP_IMAGE_KINDS && kinds[kind].name_location;

	return &kinds[has_row ? kind : OP_IMAGE_UNKNOWN];
}
