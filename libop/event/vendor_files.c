#include "libop/event/vendor_files.h"

#include <inttypes.h>
#include <regex.h>
#include <strings.h>

#include "libop/event/tree.h"
#include "libutil/directory.h"

#define MAPFILE "mapfile.csv"

/* Intel's mapfile has the last three too. */
enum column { CPU, EDITION, PATH, TYPE, CORE_TYPE, NATIVE_MODEL, ROLE, COLUMNS };

struct search {
	const struct op_cpu_id *id;
	const char *pmu;
	char *path; /* from the first row that fits, or NULL */
};

static char *x86_name(const struct op_cpu_id *id)
{
	return op_format("%s-%" PRIu64 "-%" PRIX64, id->vendor, id->family, id->model);
}

/* The pattern may leave the stepping out. */
static bool matches_x86(const char *pattern, const struct op_cpu_id *id)
{
	auto_free char *whole = op_format("^(%s)(-[0-9A-F]+)?$", pattern);
	auto_free char *model = x86_name(id);
	auto_free char *name = op_format("%s-%" PRIX64, model, id->stepping);
	regex_t expression;

	if (regcomp(&expression, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
		return false;

	bool matches = regexec(&expression, name, 0, NULL, 0) == 0;

	regfree(&expression);
	return matches;
}

/* The text is a value of the register MIDR. Its variant and revision do not matter. */
static bool matches_arm(const char *text, const struct op_cpu_id *id)
{
	uint64_t midr = strtoull(text, NULL, 16);

	return (midr >> 24 & 0xff) == strtoull(id->vendor, NULL, 0) &&
	       (midr >> 4 & 0xfff) == id->model;
}

static bool is_for_pmu(const char *const *row, const char *pmu)
{
	static const char *const roles[][2] = { { "Core", "cpu_core" },
						{ "Atom", "cpu_atom" },
						{ "LowPower_Atom", "cpu_lowpower" } };

	if (strcasecmp(row[TYPE], "hybridcore") != 0)
		return strcasecmp(row[TYPE], "core") == 0;
	for (size_t i = 0; i < OP_COUNT_OF(roles); i++) {
		if (strcasecmp(row[ROLE], roles[i][0]) == 0)
			return strcmp(pmu, roles[i][1]) == 0;
	}
	return false;
}

static int read_row(void *context, char *line, struct op_error *err)
{
	struct search *search = context;
	bool is_arm = strcmp(search->id->architecture, "arm") == 0;
	const char *row[COLUMNS];

	for (size_t i = 0; i < COLUMNS; i++)
		row[i] = line ? op_trim(strsep(&line, ",")) : "";
	if (!*row[PATH])
		return op_fail(err, "a row is CPU,VERSION,PATH,TYPE");
	if (!search->path && is_for_pmu(row, search->pmu) &&
	    (is_arm ? matches_arm : matches_x86)(row[CPU], search->id))
		search->path = op_strdup(row[PATH]);
	return 0;
}

static void add_json_files(const char *directory, struct op_words *paths)
{
	auto_words struct op_words names = { 0 };

	op_list_directory(AT_FDCWD, directory, &names);
	op_words_sort(&names);
	op_each (name, &names) {
		const char *suffix = strrchr(*name, '.');

		if (suffix && suffix != *name && strcasecmp(suffix, ".json") == 0)
			op_vector_push(paths, op_format("%s/%s", directory, *name));
	}
}

static bool has_mapfile(const char *directory)
{
	auto_free char *path = op_format("%s/" MAPFILE, directory);

	return access(path, F_OK) == 0;
}

/* Returns the first of the directories with these relative paths that has a mapfile, or NULL. */
static char *find_mapfile(const char *directory, const char *const paths[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		auto_free char *candidate = op_format("%s%s", directory, paths[i]);

		if (has_mapfile(candidate))
			return op_take(&candidate);
	}
	return NULL;
}

static int follow_mapfile(struct op_vendor_files *files, const char *top, struct search *search,
			  struct op_words *remarks, struct op_error *err)
{
	auto_free char *mapfile = op_format("%s/" MAPFILE, top);
	int result = op_read_event_lines(mapfile, read_row, search, err);
	auto_free char *relative = search->path;
	auto_free char *name = x86_name(search->id);

	if (result < 0)
		return -1;
	if (!relative) {
		op_vector_push(remarks,
			       op_format("%s has no row for this CPU (%s); OPROFILE_EVENTS_DIR may "
					 "name the directory of its JSON files instead",
					 mapfile, name));
		return 0;
	}

	auto_free char *path = op_format("%s/%s", top, relative + (*relative == '/'));

	add_json_files(path, &files->lists);
	if (!files->lists.count)
		op_words_add(&files->lists, path);
	return 0;
}

int op_vendor_files_find(struct op_vendor_files *files, const char *directory,
			 const struct op_cpu_id *id, const char *pmu, struct op_words *remarks,
			 struct op_error *err)
{
	static const char *const below_for_x86[] = { "", "/x86", "/arch/x86" };
	static const char *const below_for_arm[] = { "", "/arm64", "/arch/arm64" };
	static const char *const above[] = { "/..", "/../.." };
	bool is_arm = strcmp(id->architecture, "arm") == 0;
	auto_free char *top = find_mapfile(directory, is_arm ? below_for_arm : below_for_x86,
					   OP_COUNT_OF(below_for_x86));

	if (top && follow_mapfile(files, top, &(struct search){ id, pmu, NULL }, remarks, err) < 0)
		return -1;
	if (!top) {
		add_json_files(directory, &files->lists);
		top = find_mapfile(directory, above, OP_COUNT_OF(above));
	}
	if (top && is_arm && files->lists.count)
		add_json_files(top, &files->standards);
	return 0;
}

void op_vendor_files_deinit(struct op_vendor_files *files)
{
	op_words_deinit(&files->lists);
	op_words_deinit(&files->standards);
}
