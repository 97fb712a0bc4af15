#include "libutil/key_file.h"

#include <ctype.h>
#include <strings.h>

#include "libutil/directory.h"
#include "libutil/file.h"
#include "libutil/path.h"
#include "libutil/private_file.h"

enum { MAX_FILE_SIZE = 64 * 1024 };

void op_key_file_deinit(struct op_key_file *file)
{
	op_each (entry, file) {
		free(entry->key);
		free(entry->value);
	}
	free(file->path);
	op_vector_deinit(file);
}

static struct op_key_entry *find_entry(const struct op_key_file *file, const char *key)
{
	op_each (entry, file) {
		if (strcmp(entry->key, key) == 0)
			return entry;
	}
	return NULL;
}

/* NULL if it is unset or empty. */
static const struct op_key_entry *find_nonempty(const struct op_key_file *file, const char *key)
{
	const struct op_key_entry *entry = find_entry(file, key);

	return entry && entry->value && *entry->value ? entry : NULL;
}

const char *op_key_file_get(const struct op_key_file *file, const char *key, const char *fallback)
{
	const struct op_key_entry *entry = find_nonempty(file, key);

	return entry ? entry->value : fallback;
}

void op_key_file_set(struct op_key_file *file, const char *key, const char *value)
{
	struct op_key_entry *entry = find_entry(file, key) ?: op_vector_add(file);

	op_replace_string(&entry->key, key);
	op_replace_string(&entry->value, value);
	entry->line = 0;
}

/* Strips shell-style quotes and a trailing comment. Returns NULL if the quotes do not match. */
static char *bare_value(char *value)
{
	value = op_trim(value);
	if (*value == '"' || *value == '\'') {
		char *closing = strchr(value + 1, *value);
		const char *after = closing ? op_trim(closing + 1) : NULL;

		if (!after || (*after && *after != '#'))
			return NULL;
		*closing = '\0';
		return value + 1;
	}
	for (char *at = value; *at; at++) {
		if (*at == '#' && at > value && isblank((unsigned char)at[-1])) {
			*at = '\0';
			break;
		}
	}
	return op_trim(value);
}

static int parse_line(struct op_key_file *file, char *line, unsigned number, struct op_error *err)
{
	char *equals = strchr(line, '=');

	if (!equals)
		return op_fail(err, "expected KEY=value");
	*equals = '\0';

	char *key = op_next_word(&line);
	const char *value = bare_value(equals + 1);

	if (key && strcasecmp(key, "export") == 0)
		key = op_next_word(&line);
	if (!key || op_next_word(&line))
		return op_fail(err, "expected KEY=value");
	if (!value)
		return op_fail(err, "the quotes around the value of %s do not match", key);
	for (char *letter = key; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	op_key_file_set(file, key, value);
	find_entry(file, key)->line = number;
	return 0;
}

int op_key_file_read(struct op_key_file *file, const char *path, struct op_error *err)
{
	auto_buffer struct op_buffer text = { 0 };
	struct op_lines lines;

	op_replace_string(&file->path, path);
	if (op_read_file(AT_FDCWD, path, MAX_FILE_SIZE, &text) < 0) {
		if (errno == EFBIG)
			return op_fail(err, "%s is larger than 64 KB; is it the right file?", path);
		return errno == ENOENT || errno == ENOTDIR ?
			       0 :
			       op_fail_os(err, errno, "cannot read %s", path);
	}
	if (op_lines_init(&lines, &text, err) < 0)
		return op_fail_within(err, "%s", path);
	for (char *line; (line = op_lines_next(&lines));) {
		if (parse_line(file, line, lines.number, err) < 0) {
			op_error_append(err, "; correct or remove the line");
			return op_fail_within(err, "%s:%u", path, lines.number);
		}
	}
	return 0;
}

static int format_entry(const struct op_key_entry *entry, struct op_buffer *text,
			struct op_error *err)
{
	const char *value = entry->value;
	const char *quote = strchr(value, '"') ? "'" : "\"";

	if (!strpbrk(value, " \t#\"'"))
		quote = "";
	if (strpbrk(value, "\r\n") || (*quote && strchr(value, *quote)))
		return op_fail(err, "%s cannot hold a line break, or both kinds of quote",
			       entry->key);
	op_buffer_printf(text, "%s=%s%s%s\n", entry->key, quote, value, quote);
	return 0;
}

int op_key_file_write(const struct op_key_file *file, const char *path, struct op_error *err)
{
	auto_free char *directory = op_strndup(path, (size_t)(op_base_name(path) - path));
	auto_buffer struct op_buffer text = { 0 };
	struct op_ownership ownership = op_own_files();

	op_each (entry, file) {
		if (entry->value && format_entry(entry, &text, err) < 0)
			return -1;
	}

	auto_close int fd = op_make_directories(directory, 0700) < 0 ?
				    -1 :
				    open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 ||
	    op_replace_private(fd, op_base_name(path), text.items, text.count, &ownership) < 0)
		return op_fail_os(err, errno, "cannot save the settings in %s", path);
	return 0;
}
