#include "daemon/operf/script_command.h"

#include "daemon/stacks/probe.h"
#include "libutil/file.h"
#include "libutil/path.h"

static bool names_interpreter(const char *word)
{
	const struct op_language *language = op_language_by_file_name(word);

	return language && !language->vm;
}

bool op_may_start_script(const struct op_words *command)
{
	op_each (word, command) {
		if (names_interpreter(*word))
			return true;
	}

	auto_free char *path = command->count ? op_find_program(command->items[0]) : NULL;
	auto_close int fd = path ? op_open_regular(AT_FDCWD, path, O_RDONLY, NULL) : -1;
	char start[256] = "";

	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0 || !op_after_prefix(start, "#!"))
		return false;

	char *rest = strtok_r(start, "\n", &(char *){ NULL });

	for (const char *word; (word = op_next_word(&rest));) {
		if (names_interpreter(word))
			return true;
	}
	return false;
}
