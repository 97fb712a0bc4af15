#include "libop/odb/name.h"

#include "libutil/path.h"

#define DEPENDENT "/{dep}/"
#define CALLEE "/{cg}/"

void op_odb_name_deinit(struct op_odb_name *name)
{
	struct op_odb_place *places[] = { &name->application, &name->image, &name->callee };

	for (size_t i = 0; i < OP_COUNT_OF(places); i++) {
		free(places[i]->label);
		free(places[i]->jit_file);
	}
	free(name->event);
	*name = (struct op_odb_name){ 0 };
}

/* Parses {anon:NAME}/TGID.0xSTART.0xEND. "before" is the part of the path that precedes it. */
static bool parse_anonymous(struct op_odb_place *place, const char *text, const char *before)
{
	const char *name = op_after_prefix(text, "{anon:") ?: op_after_prefix(text, "{anon");
	const char *numbers = op_base_name(text);
	auto_free char *copy = op_strdup(numbers);
	char *end = copy;
	const char *tgid = strsep(&end, ".");
	const char *start = strsep(&end, ".");

	if (!name || !end || numbers < name + strlen("}/"))
		return false;

	int length = (int)(numbers - name - (ptrdiff_t)strlen("}/"));

	place->form = OP_ODB_ANON;
	place->label = op_format("%.*s%s (tgid:%s range:%s-%s)", length, name, length ? "" : "anon",
				 tgid, start, end);
	place->jit_file = op_format("%s%.*s%s.jo", before, (int)(numbers - text), text, tgid);
	return true;
}

static bool parse_place(struct op_odb_place *place, const char *text, const char *before)
{
	const char *file = op_after_prefix(text, "{root}");
	const char *module = op_after_prefix(text, "{kern}");

	if (!file && !module)
		return parse_anonymous(place, text, before);
	place->form = file ? OP_ODB_ROOT : OP_ODB_KERN;
	place->label = op_strdup(file ?: module);
	return *place->label == '/';
}

/* Cuts off the last ".FIELD". Returns 1 if it is a number, 0 if it is "all", and otherwise -1. */
static int take_field(char *leaf, int64_t *number)
{
	char *dot = strrchr(leaf, '.');
	char *end;

	if (!dot)
		return -1;
	*dot++ = '\0';
	*number = strtoll(dot, &end, 10);
	if (strcmp(dot, "all") == 0)
		return 0;
	return *end || end == dot ? -1 : 1;
}

/* Parses EVENT.COUNT.UNITMASK.TGID.TID.CPU. */
static bool parse_leaf(struct op_odb_name *name, const char *text)
{
	enum { CPU, TID, TGID, UNIT_MASK, COUNT, FIELDS };
	int64_t values[FIELDS];
	int is_number[FIELDS];

	name->event = op_strdup(text);
	for (size_t i = 0; i < FIELDS; i++) {
		is_number[i] = take_field(name->event, &values[i]);
		if (is_number[i] < 0)
			return false;
	}
	name->count = (uint64_t)values[COUNT];
	name->unit_mask = (uint32_t)values[UNIT_MASK];
	name->context = (struct op_context){
		.flags = (is_number[CPU] ? OP_CONTEXT_HAS_CPU : 0) |
			 (is_number[TID] || is_number[TGID] ? OP_CONTEXT_HAS_THREAD : 0),
		.tgid = (int32_t)values[TGID],
		.tid = (int32_t)values[TID],
		.cpu = (int32_t)values[CPU],
	};
	return *name->event;
}

bool op_odb_name_parse(struct op_odb_name *name, const char *path)
{
	auto_free char *application = op_strdup(path);
	char *leaf = strrchr(application, '/');
	char *image = strstr(application, DEPENDENT);

	*name = (struct op_odb_name){ 0 };
	if (!image || leaf < image + strlen(DEPENDENT))
		return false;
	*leaf++ = '\0';
	*image = '\0';
	image += strlen(DEPENDENT);

	auto_free char *before = op_format("%s" DEPENDENT, application);
	char *callee = strstr(image, CALLEE);

	if (callee)
		*callee = '\0';
	return parse_place(&name->application, application, "") &&
	       parse_place(&name->image, image, before) &&
	       (!callee || parse_place(&name->callee, callee + strlen(CALLEE), before)) &&
	       parse_leaf(name, leaf);
}
