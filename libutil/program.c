#include "libutil/program.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libutil/file.h"

static void set_attributes(posix_spawnattr_t *attributes, bool has_own_group)
{
	sigset_t signals;

	sigemptyset(&signals);
	posix_spawnattr_setsigmask(attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(attributes, &signals);
	posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						     (has_own_group ? POSIX_SPAWN_SETPGROUP : 0));
}

pid_t op_start_program(const struct op_words *words, const struct op_program_options *options,
		       struct op_error *err)
{
	const int streams[] = { options->input, options->output, options->errors };
	auto_free char **arguments = op_alloc(words->count + 1, sizeof(*arguments));
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;

	memcpy(arguments, words->items, words->count * sizeof(*arguments));
	posix_spawn_file_actions_init(&actions);
	for (int stream = 0; stream < (int)OP_COUNT_OF(streams); stream++) {
		if (streams[stream] > 0)
			posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
	}
	posix_spawnattr_init(&attributes);
	set_attributes(&attributes, options->has_own_group);

	int code = posix_spawn(&pid, arguments[0], &actions, &attributes, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code ? op_fail_os(err, code, "cannot run %s", arguments[0]) : pid;
}

int op_wait_for_program(pid_t pid)
{
	struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction before;
	int status = 0;

	sigaction(SIGINT, &ignore, &before);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	sigaction(SIGINT, &before, NULL);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

char *op_sibling_tool(const char *name)
{
	auto_free char *directory = op_program_directory();

	return op_format("%s/%s", directory, name);
}
