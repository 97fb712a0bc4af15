#include "daemon/common/next_command.h"

#include "libutil/escape.h"

char *op_next_command(const char *session_dir)
{
	auto_free char *option = op_format("--session-dir=%s", session_dir ?: "");
	const char *words[] = { "opreport", "--summary", option };

	return op_shell_line(words, session_dir ? 3 : 2);
}
