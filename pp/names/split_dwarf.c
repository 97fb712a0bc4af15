#include "pp/names/split_dwarf.h"

void op_offer_dwarf_packages(struct op_debug_info *info, struct op_finder *finder,
			     const struct op_image *image)
{
	if (!info || *image->path != '/' || !op_debug_info_is_split(info))
		return;

	auto_free char *beside = op_format("%s.dwp", image->path);
	auto_free char *installed = op_format("/usr/lib/debug%s", beside);
	auto_words struct op_words paths = { 0 };

	op_finder_by_path(finder, beside, &paths);
	op_finder_by_path(finder, installed, &paths);
	op_each (path, &paths)
		op_debug_info_add_package(info, *path);
}
