#include "daemon/control/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/host/live/proc.h"
#include "libutil/file.h"
#include "libutil/log.h"

static const struct listener {
	const char *socket;
	const char *title;
	const char *log; /* where to look if it has died */
} listeners[] = {
	[OP_DAEMON] = { "control", "the daemon", OP_SAMPLES_DIR "/oprofiled.log" },
	[OP_OPERF] = { "operf-control", "operf", NULL },
};

enum { MAX_REPLY_SIZE = 64 * 1024, BACKLOG = 16 };
enum { PATIENCE_MS = 10000, LOOK_INTERVAL_MS = 500 };
enum { REPLY_DONE = '+', REPLY_FAILED = '-' };

/* Goes through /proc/self/fd, because a socket's path is limited to 108 bytes. */
static struct sockaddr_un address_in(int dir_fd, const struct listener *listener)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", dir_fd,
		 listener->socket);
	return address;
}

static bool is_stopped(pid_t pid)
{
	struct op_proc_stat stat;

	return pid > 0 && op_proc_read_stat("", pid, pid, &stat) && stat.is_stopped;
}

static int fail_as_silent(const struct listener *listener, pid_t pid, struct op_error *err)
{
	if (is_stopped(pid))
		op_error_set(err, 0, "%s is stopped; \"kill -CONT %d\" lets it go on",
			     listener->title, pid);
	else
		op_error_set(err, 0,
			     "%s (pid %d) has not answered for %d s; it may be frozen. Try "
			     "again, or end it with kill",
			     listener->title, pid, PATIENCE_MS / 1000);
	err->code = ETIMEDOUT;
	return -1;
}

/* Only a status request times out. The others may have to wait for a slow disk. */
static int wait_for_answer(const struct listener *listener, int fd, enum op_verb verb,
			   struct op_error *err)
{
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);
	int waited_ms = 0;

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LOOK_INTERVAL_MS) == 0) {
		waited_ms += LOOK_INTERVAL_MS;
		if (is_stopped(peer.pid) || (verb == OP_VERB_STATUS && waited_ms == PATIENCE_MS))
			return fail_as_silent(listener, peer.pid, err);
		if (waited_ms == PATIENCE_MS)
			op_log("still waiting for %s; its disk may be slow", listener->title);
	}
	return 0;
}

static int connect_to(enum op_controlled whom, const char *session_dir, struct op_error *err)
{
	const struct listener *listener = &listeners[whom];
	auto_close int dir_fd = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int fd = dir_fd < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(dir_fd, listener);
	const struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };

	/* Set a timeout, since connect() blocks for as long as the backlog is full. */
	if (fd >= 0)
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return op_take_fd(&fd);
	if (errno == ENOENT || errno == ECONNREFUSED) {
		op_error_set(err, 0,
			     whom == OP_DAEMON ?
				     "no daemon is running for %s; opcontrol --start starts one" :
				     "no operf is recording into %s; give the same --session-dir "
				     "as it has",
			     session_dir);
		err->code = ESRCH;
		return -1;
	}
	if (errno == EAGAIN) {
		pid_t pid = 0;

		op_session_dir_is_locked(session_dir, &pid);
		return fail_as_silent(listener, pid, err);
	}
	op_error_set(err, errno, "cannot reach %s for %s", listener->title, session_dir);
	if (err->code == EACCES)
		op_error_append(err, whom == OP_DAEMON ?
					     "; run as root, or start the daemon with --group" :
					     "; run this as the same user");
	return -1;
}

int op_control_call(const char *session_dir, enum op_controlled whom, enum op_verb verb,
		    const char *argument, struct op_buffer *reply, struct op_error *err)
{
	const struct listener *listener = &listeners[whom];
	auto_close int fd = connect_to(whom, session_dir, err);
	auto_free char *request = op_format("%c%s", '0' + verb, argument ?: "");
	auto_free char *answer = op_alloc(MAX_REPLY_SIZE + 1, 1);

	if (fd < 0)
		return -1;
	if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return op_fail_os(err, errno, "cannot reach %s for %s", listener->title,
				  session_dir);
	if (wait_for_answer(listener, fd, verb, err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(recv(fd, answer, MAX_REPLY_SIZE, 0)) <= 0) {
		op_error_set(err, 0, "%s ended without answering", listener->title);
		if (listener->log)
			op_error_append(err, "; see %s/%s", session_dir, listener->log);
		return -1;
	}
	if (answer[0] != REPLY_DONE)
		return op_fail(err, "%s", answer + 1);
	if (reply)
		op_buffer_printf(reply, "%s", answer + 1);
	return 0;
}

bool op_control_exists(const struct op_session_dir *dir, enum op_controlled who)
{
	return faccessat(dir->fd, listeners[who].socket, F_OK, 0) == 0 || errno != ENOENT;
}

void op_control_remove(const struct op_session_dir *dir, enum op_controlled who)
{
	unlinkat(dir->fd, listeners[who].socket, 0);
}

/* Under sudo, the owner is the user who ran that. */
static int give_to_owner(const struct op_session_dir *dir, const char *name)
{
	const struct op_ownership *owner = &dir->ownership;
	uid_t user = owner->user == geteuid() ? (uid_t)-1 : owner->user;
	gid_t group = owner->group_reads ? owner->group : (gid_t)-1;
	auto_close int fd = openat(dir->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (user == (uid_t)-1 && group == (gid_t)-1)
		return 0;

	/* The directory's owner could have put a link to another file in its place. */
	if (fd < 0 || fstat(fd, &status) < 0)
		return -1;
	if (!S_ISSOCK(status.st_mode) || status.st_nlink != 1) {
		errno = ENOTSOCK;
		return -1;
	}
	return fchownat(fd, "", user, group, AT_EMPTY_PATH);
}

int op_control_listen(const struct op_session_dir *dir, enum op_controlled who,
		      struct op_error *err)
{
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(dir->fd, &listeners[who]);
	const struct op_ownership *owner = &dir->ownership;

	op_control_remove(dir, who);

	/* Set the mode by umask, since chmod would follow a symlink swapped in after bind. */
	mode_t mask = umask(owner->group_reads ? 0117 : 0177);
	bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

	umask(mask);
	if (!bound || give_to_owner(dir, listeners[who].socket) < 0 || listen(fd, BACKLOG) < 0)
		return op_fail_os(err, errno, "cannot create the socket %s/%s", dir->path,
				  listeners[who].socket);
	return op_take_fd(&fd);
}

int op_control_receive(int client, const struct op_session_dir *dir,
		       struct op_control_request *request, struct op_error *err)
{
	char message[sizeof(request->argument) + 1] = { 0 };
	ssize_t size = recv(client, message, sizeof(message) - 1, MSG_DONTWAIT | MSG_TRUNC);
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	if (size <= 0 || (size_t)size >= sizeof(message) || message[0] < '0' ||
	    message[0] >= '0' + OP_VERB_COUNT)
		return op_fail(
			err, "the daemon does not know this request; restart it after an upgrade");
	request->verb = (enum op_verb)(message[0] - '0');
	memcpy(request->argument, message + 1, sizeof(request->argument));

	/* The socket admits only root, the owner and the group, who may all ask for these. */
	if (request->verb == OP_VERB_STATUS || request->verb == OP_VERB_DUMP)
		return 0;
	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0 ||
	    (peer.uid != 0 && peer.uid != dir->ownership.user))
		return op_fail(err,
			       "permission denied: the group may only use --dump and --status; "
			       "run this as root");
	return 0;
}

static void answer(int client, char outcome, const char *text)
{
	auto_free char *message = op_format("%c%s", outcome, text);

	send(client, message, OP_MIN(strlen(message), (size_t)MAX_REPLY_SIZE),
	     MSG_NOSIGNAL | MSG_DONTWAIT);
	op_close(&client);
}

void op_control_reply(int client, const char *text)
{
	answer(client, REPLY_DONE, text);
}

void op_control_conclude(int client, const struct op_error *err)
{
	answer(client, err ? REPLY_FAILED : REPLY_DONE, err ? err->message : "");
}
