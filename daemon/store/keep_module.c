#include "daemon/store/keep_module.h"

#include "daemon/machine/kernel/modules.h"
#include "libop/image/elf/elf_symbols.h"
#include "libop/image/elf/module.h"
#include "libop/store/image_store.h"
#include "libutil/text.h"

static void build_symbols(const struct op_module_symbols *all, const struct op_live_image *image,
			  struct op_symtab *symtab)
{
	auto_vector struct op_raw_symbols symbols = { 0 };

	op_each (symbol, all) {
		const char *suffix = op_after_prefix(image->path, symbol->module);
		const char *name = (const char *)all->names.items + symbol->name;

		if (!suffix || strcmp(suffix, OP_MODULE_SUFFIX) != 0)
			continue;
		op_each (section, &image->sections) {
			uint64_t into = symbol->address - section->address;

			if (into >= section->size)
				continue;

			struct op_raw_symbol raw = { section->offset + into,
						     section->offset + section->size,
						     op_symtab_add_name(symtab, name, strlen(name)),
						     symbol->binding, true };

			op_vector_push(&symbols, raw);
		}
	}
	symtab->source = OP_SYMBOLS_FULL;
	op_vector_push(&symtab->segments, ((struct op_code_segment){ .size = UINT64_MAX }));
	op_symtab_build(symtab, &symbols);
}

/* For a module that has been unloaded: its installed file, if that is the same build. */
static void read_installed_file(const struct op_host *host, const struct op_live_image *image,
				struct op_symtab *symtab)
{
	struct op_error ignored;
	auto_close int fd = host->open_module_file(host, image->path);
	auto_elf Elf *elf = fd < 0 ? NULL : op_elf_open(fd, &ignored);
	struct op_image_id id = elf ? op_elf_build_id(elf) : (struct op_image_id){ 0 };

	op_symtab_deinit(symtab);
	if (op_image_id_equal(&id, &image->stored.id))
		op_elf_read_symbols(elf, fd, symtab, &ignored);
}

static int read_kallsyms(struct op_kallsyms_cache *cache, const struct op_host *host,
			 struct op_error *err)
{
	uint64_t now = host->wall_time(host, host->now(host));

	op_module_symbols_deinit(&cache->symbols);
	cache->read_at = 0;
	if (host->read_module_symbols(host, &cache->symbols, err) < 0)
		return -1;
	cache->read_at = now;
	return 0;
}

enum op_keep_outcome op_keep_module(const struct op_keep_env *env, struct op_kallsyms_cache *cache,
				    const struct op_live_image *image, struct op_error *err)
{
	const struct op_session_dir *dir = env->dir;
	const struct op_image_id *id = &image->stored.id;
	auto_symtab struct op_symtab symtab = { 0 };

	if (op_image_store_load_symbols(dir->images_fd, id, NULL, 0, &symtab, err) == 0)
		return OP_KEPT;
	if (cache->read_at <= image->seen.seen_at && read_kallsyms(cache, env->host, err) < 0)
		return op_outcome_of_failure(err);

	/* If it has been unloaded, kallsyms may have listed its successor, or only a part of it. */
	if (op_module_is_loaded(env->host, image))
		build_symbols(&cache->symbols, image, &symtab);
	if (!symtab.ranges.count)
		read_installed_file(env->host, image, &symtab);
	if (!symtab.ranges.count) {
		op_error_set(err, 0, "it was unloaded before its symbols could be read");
		return OP_NEVER_KEPT;
	}
	if (op_image_store_keep_symbols(dir->images_fd, id, &symtab, &dir->ownership, NULL, err) <
	    0)
		return OP_NOT_KEPT_YET;
	return OP_KEPT;
}
