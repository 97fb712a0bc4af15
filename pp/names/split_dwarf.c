#include "pp/names/split_dwarf.h"

void op_offer_dwarf_packages(struct op_naming *naming)
{
	auto_free char *beside = op_format("%s.dwp", naming->image->image.path);
	auto_free char *installed = op_format("/usr/lib/debug%s", beside);
	auto_words struct op_words paths = { 0 };

	if (*beside != '/' || !op_debug_info_is_split(naming->debug_info))
		return;
	op_finder_by_path(naming->finder, beside, &paths);
	op_finder_by_path(naming->finder, installed, &paths);
	op_each (path, &paths)
		op_debug_info_add_package(naming->debug_info, *path);
}
