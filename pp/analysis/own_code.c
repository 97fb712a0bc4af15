#include "pp/analysis/own_code.h"

#include <fnmatch.h>

#include "pp/model/scripts.h"

/* These are globs for paths, in which "*" crosses "/". */
static const char *const system_binaries[] = {
	"/bin/*",
	"/sbin/*",
	"/lib/*",
	"/lib[0-9]*",
	"/usr/bin/*",
	"/usr/sbin/*",
	"/usr/lib*",
	"*/site-packages/*",
	"*/dist-packages/*",
	"*/node_modules/*",
	"*/libjvm.so",
	"*/libc.so.*",
	"*/libstdc++.so.*",
	"*/ld-linux*",
	"*/ld-musl*",
	NULL,
};

static const char *const library_sources[] = {
	/* C and C++ */
	"/usr/include/*",
	"/usr/lib*",
	"/usr/local/include/*",
	"/usr/local/lib*",
	"/usr/share/*",
	"*/include/c++/*",
	"*/lib/gcc/*",
	"*/lib/clang/*",
	"*/sysroot/*",
	/* Rust and Go */
	"*/rustc*/library/*",
	"*/.cargo/*",
	"*/.rustup/*",
	"/usr/local/go/*",
	"*/pkg/mod/*",
	"*/vendor/*",
	/* scripts */
	"<frozen *",
	"<internal:*",
	"*/lib/python3*",
	"*/site-packages/*",
	"*/dist-packages/*",
	"*/lib/ruby/*",
	"*/gems/*",
	"node:*",
	"*/node_modules/*",
	NULL,
};

static const char *const library_namespaces[] = {
	"std::",  "__gnu_cxx::", "core::", "alloc::",  "runtime.", "java.",
	"javax.", "jdk.",	 "sun.",   "com.sun.", "[",	   NULL,
};

static bool matches_any(const char *const globs[], const char *path)
{
	for (; *globs; globs++) {
		if (fnmatch(*globs, path, 0) == 0)
			return true;
	}
	return false;
}

static bool is_in_library_namespace(const char *name)
{
	for (const char *const *prefix = library_namespaces; *prefix; prefix++) {
		if (op_after_prefix(name, *prefix))
			return true;
	}
	return false;
}

static bool is_own_image(const struct op_profile *profile, const struct op_image *image)
{
	if (image->kind == OP_IMAGE_SCRIPT)
		return op_script_role(image) != OP_VM_STUB;
	if (image->kind != OP_IMAGE_FILE || matches_any(system_binaries, image->path))
		return false;
	op_each (language, &profile->provenance.script_images) {
		if (op_is_named_as_runtime(image->path, *language))
			return false;
	}
	return true;
}

void op_own_code_init(struct op_own_code *own, const struct op_profile *profile)
{
	auto_free bool *is_own = op_alloc(profile->images.count, sizeof(*is_own));

	*own = (struct op_own_code){ profile, .is_own_symbol = op_alloc(profile->symbols.count,
									sizeof(bool)) };
	for (size_t i = 0; i < profile->images.count; i++)
		is_own[i] = is_own_image(profile, &profile->images.items[i].image);
	for (size_t i = 0; i < profile->symbols.count; i++) {
		const struct op_symbol *symbol = &profile->symbols.items[i];

		own->is_own_symbol[i] =
			is_own[symbol->key.image] && !is_in_library_namespace(symbol->name);
	}
}

void op_own_code_deinit(struct op_own_code *own)
{
	free(own->is_own_symbol);
	op_table_deinit(&own->files);
}

static bool is_own_file(struct op_own_code *own, const char *path)
{
	struct op_judged_file *file = op_table_get(&own->files, &(uint64_t){ (uintptr_t)path });

	if (!file->is_known)
		file->is_own = !matches_any(library_sources, path);
	file->is_known = true;
	return file->is_own;
}

bool op_is_own_function(struct op_own_code *own, uint32_t symbol)
{
	const char *file = own->profile->symbols.items[symbol].line.file;

	return own->is_own_symbol[symbol] && (!file || is_own_file(own, file));
}

bool op_is_own_frame(struct op_own_code *own, struct op_inline_frame frame)
{
	if (own->takes_all)
		return true;
	if (!own->is_own_symbol[op_frame_symbol(own->profile, frame)])
		return false;

	const char *file = op_frame_line(own->profile, frame).file;

	return !file || is_own_file(own, file);
}

struct op_own_call op_innermost_own_call(struct op_own_code *own,
					 const struct op_profile_sample *sample)
{
	const struct op_profile *profile = own->profile;
	struct op_stack_iterator at = op_stack_begin(profile, sample);
	bool is_of_script = op_innermost_script(profile, sample) != OP_NO_LOCATION;
	uint32_t callee = OP_NO_SYMBOL;

	do {
		bool may_be_own = !is_of_script || op_is_named_script(profile, at.location);
		uint32_t inlined = profile->locations.items[at.location].inlined_count;

		for (uint32_t depth = inlined + 1; depth-- > 0;) {
			struct op_inline_frame frame = { at.location, depth };

			if (may_be_own && op_is_own_frame(own, frame))
				return (struct op_own_call){ true, frame, callee };
			callee = op_frame_function(profile, frame);
		}
	} while (op_stack_next(&at));
	return (struct op_own_call){ .callee = OP_NO_SYMBOL };
}
