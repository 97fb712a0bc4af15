#include "daemon/store/keep_kernel.h"

#include "libop/image/elf/elf_symbols.h"
#include "libop/image/kernel/vmlinux.h"
#include "libop/store/image_store.h"

/* If kallsyms could be read, symtab has its segment, even if the store could not be written. */
static int keep_kallsyms(const struct op_host *host, const struct op_session_dir *dir,
			 const struct op_image_id *id, struct op_symtab *symtab,
			 struct op_error *err)
{
	if (op_image_store_load_symbols(dir->images_fd, id, NULL, 0, symtab, err) == 0 &&
	    symtab->segments.count)
		return 0;
	if (host->read_kernel_symbols(host, symtab, err) < 0) {
		op_symtab_deinit(symtab);
		return -1;
	}
	return op_image_store_keep_symbols(dir->images_fd, id, symtab, &dir->ownership, NULL, err);
}

enum op_keep_outcome op_keep_kernel_symbols(const struct op_keep_env *env,
					    const struct op_live_image *image, struct op_error *err)
{
	auto_symtab struct op_symtab symtab = { 0 };

	if (keep_kallsyms(env->host, env->dir, &image->stored.id, &symtab, err) < 0)
		return op_outcome_of_failure(err);
	return OP_KEPT;
}

static int place_by_kallsyms(const struct op_host *host, const struct op_session_dir *dir,
			     const struct op_image_id *id, struct op_kernel_text *text,
			     struct op_error *err)
{
	auto_symtab struct op_symtab symtab = { 0 };

	if (host->kernel_text_start(host, &text->start, err) < 0)
		return -1;
	if (keep_kallsyms(host, dir, id, &symtab, err) < 0) {
		if (!symtab.segments.count)
			return -1;
		text->image->stored.problem = op_strdup(err->message);
		text->image->keep_state = OP_KEEP_WANTED;
	}
	text->size = symtab.segments.items[0].size;
	return 0;
}

/* For a kernel without kallsyms. Unless it has KASLR, it runs at the addresses in its vmlinux. */
static bool place_by_vmlinux(int fd, struct op_kernel_text *text)
{
	static const char *const kaslr_symbols[] = {
		"kaslr_get_random_long", "kaslr_early_init", "kaslr_init",
		"kaslr_offset",		 "__kaslr_offset",   "relocate_kernel_start"
	};
	struct op_error ignored;
	auto_elf Elf *elf = op_elf_open(fd, &ignored);
	uint64_t start;
	uint64_t end;

	for (size_t i = 0; elf && i < OP_COUNT_OF(kaslr_symbols); i++) {
		if (op_elf_find_symbol(elf, kaslr_symbols[i], &start))
			return false;
	}
	if (!elf || !op_elf_find_symbol(elf, "_stext", &start) ||
	    !op_elf_find_symbol(elf, "_etext", &end) || end <= start)
		return false;
	text->start = start;
	text->size = end - start;
	return true;
}

struct op_kernel_text op_keep_kernel(const struct op_host *host, const struct op_session_dir *dir,
				     const char **vmlinux, struct op_notices *notices)
{
	struct op_kernel_text text = { .image = op_live_image_named(OP_IMAGE_KERNEL,
								    OP_KERNEL_IMAGE) };
	struct op_image_id id = host->kernel_id(host);
	struct op_error err;
	auto_close int vmlinux_fd = *vmlinux ? op_vmlinux_open(*vmlinux, &id, &err) : -1;

	if (*vmlinux && vmlinux_fd < 0) {
		op_notify(notices, OP_WARNING, "%s; kernel samples get their names from kallsyms",
			  err.message);
		*vmlinux = NULL;
	}
	if (place_by_kallsyms(host, dir, &id, &text, &err) < 0 &&
	    !(err.kind == OP_ERROR_NOT_FOUND && *vmlinux && place_by_vmlinux(vmlinux_fd, &text))) {
		text.image->stored.problem = op_strdup(err.message);
		op_notify(notices, OP_NOTE, "kernel samples will have no names: %s", err.message);
	}
	if (text.size)
		text.image->stored.id = id;
	op_live_image_pin(text.image);
	return text;
}

struct op_kernel_text op_ignore_kernel(void)
{
	struct op_kernel_text text = { .image = op_live_image_named(OP_IMAGE_KERNEL,
								    OP_KERNEL_IMAGE) };

	text.image->stored.problem = op_strdup("only user code was to be sampled");
	return text;
}
