#include "libop/event/tree.h"

#include <strings.h>

#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/units.h"

#define MAX_FILE_SIZE (4 * OP_MIB)

bool op_has_event_file(const char *root, const char *directory, const char *name)
{
	auto_free char *path = op_format("%s/%s/%s", root, directory, name);

	return access(path, F_OK) == 0;
}

static char *find_ours(void)
{
	static const char *const near_program[] = { "events", "../share/" PACKAGE "/events" };
	auto_free char *program_directory = op_program_directory();

	for (size_t i = 0; i < OP_COUNT_OF(near_program); i++) {
		auto_free char *root = op_format("%s/%s", program_directory, near_program[i]);

		if (op_has_event_file(root, "generic", "events"))
			return op_take(&root);
	}
	return op_strdup(OP_EVENTS_DIR);
}

int op_event_tree_init(struct op_event_tree *tree, struct op_error *err)
{
	const char *users = getenv("OPROFILE_EVENTS_DIR");

	*tree = (struct op_event_tree){ users && *users ? op_strdup(users) : NULL, find_ours() };
	if (tree->users && !op_has_event_file(tree->users, ".", "."))
		return op_fail_os(err, errno, "OPROFILE_EVENTS_DIR names %s", tree->users);
	if (!op_event_tree_root_of(tree, "generic"))
		return op_fail(err,
			       "the event files are not in %s; copy opscope's events directory "
			       "beside this program, or set OPROFILE_EVENTS_DIR to it",
			       tree->ours);
	return 0;
}

void op_event_tree_deinit(struct op_event_tree *tree)
{
	free(op_take(&tree->users));
	free(op_take(&tree->ours));
}

const char *op_event_tree_root_of(const struct op_event_tree *tree, const char *cpu_type)
{
	if (tree->users && op_has_event_file(tree->users, cpu_type, "events"))
		return tree->users;
	return op_has_event_file(tree->ours, cpu_type, "events") ? tree->ours : NULL;
}

int op_read_event_lines(const char *path, op_line_handler *handle, void *context,
			struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };
	struct op_lines lines;

	if (op_read_file(AT_FDCWD, path, MAX_FILE_SIZE, &text) < 0)
		return errno == EFBIG ? op_fail(err, "%s is larger than 4 MB; split it up", path) :
					op_fail_os(err, errno, "cannot read %s", path);
	if (op_lines_init(&lines, &text, err) < 0)
		return op_fail_within(err, "%s", path);
	for (char *line; (line = op_lines_next(&lines));) {
		if (handle(context, line, err) < 0)
			return op_fail_within(err, "%s:%u", path, lines.number);
	}
	return 0;
}

static int parse_tag(char *word, const char *const tags[], op_tag_handler *handle, void *context,
		     struct op_error *err)
{
	char *value = strchr(word, ':');

	if (!value || !value[1])
		return op_fail(err, "\"%s\" is not TAG:VALUE; a lone \":\" starts the description",
			       word);
	*value++ = '\0';

	int tag = op_parse_choice(word, tags, err);

	if (tag < 0)
		return -1;
	return handle(context, tag, value, err) < 0 ? op_fail_within(err, "%s", tags[tag]) : 0;
}

const char *op_parse_tags(char *line, const char *const tags[], op_tag_handler *handle,
			  void *context, struct op_error *err)
{
	for (line = op_trim(line); *line && *line != ':'; line = op_trim(line)) {
		char *word = op_next_word(&line);
		char *last = word + strlen(word) - 1;
		bool ends_tags = *last == ':' && last != strchr(word, ':');

		if (ends_tags)
			*last = '\0';
		if (parse_tag(word, tags, handle, context, err) < 0)
			return NULL;
		if (ends_tags)
			return op_trim(line);
	}
	return op_trim(line + (*line == ':'));
}

int op_parse_code(const char *text, uint64_t *code, struct op_error *err)
{
	if (op_parse_number(text, 0, UINT64_MAX, code, err) < 0)
		return -1;
	if (*code > 9 && strncasecmp(text, "0x", 2) != 0)
		return op_fail(err, "\"%s\" could be decimal or hex; write it in hex, with 0x",
			       text);
	return 0;
}
