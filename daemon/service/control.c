#include "daemon/service/control.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/host/live/proc.h"
#include "libutil/file.h"
#include "libutil/log.h"

#define SOCKET_NAME "control"

enum { MAX_REPLY_SIZE = 64 * 1024, BACKLOG = 16 };
enum { PATIENCE_MS = 10000, LOOK_INTERVAL_MS = 500 };
enum { REPLY_DONE = '+', REPLY_FAILED = '-' };

/* Goes through /proc/self/fd, because a socket's path is limited to 108 bytes. */
static struct sockaddr_un address_in(int dir_fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 dir_fd);
	return address;
}

static bool is_stopped(pid_t pid)
{
	struct op_proc_stat stat;

	return pid > 0 && op_proc_read_stat("", pid, pid, &stat) && stat.is_stopped;
}

static int fail_as_silent(pid_t pid, struct op_error *err)
{
	if (is_stopped(pid))
		op_error_set(err, 0, "the daemon is stopped; \"kill -CONT %d\" lets it go on", pid);
	else
		op_error_set(err, 0,
			     "the daemon (pid %d) has not answered for %d s; it may be frozen. Try "
			     "again, or end it with kill",
			     pid, PATIENCE_MS / 1000);
	err->code = ETIMEDOUT;
	return -1;
}

/* Only a status request times out. The others may have to wait for a slow disk. */
static int wait_for_answer(int fd, enum op_verb verb, struct op_error *err)
{
	struct ucred daemon = { 0 };
	socklen_t size = sizeof(daemon);
	int waited_ms = 0;

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &size);
	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, LOOK_INTERVAL_MS) == 0) {
		waited_ms += LOOK_INTERVAL_MS;
		if (is_stopped(daemon.pid) || (verb == OP_VERB_STATUS && waited_ms == PATIENCE_MS))
			return fail_as_silent(daemon.pid, err);
		if (waited_ms == PATIENCE_MS)
			op_log("still waiting for the daemon; its disk may be slow");
	}
	return 0;
}

static int connect_to_daemon(const char *session_dir, struct op_error *err)
{
	auto_close int dir_fd = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int fd = dir_fd < 0 ? -1 : socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(dir_fd);
	const struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };

	/* Set a timeout, since connect() blocks for as long as the daemon's backlog is full. */
	if (fd >= 0)
		setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return op_take_fd(&fd);
	if (errno == ENOENT || errno == ECONNREFUSED) {
		op_error_set(err, 0, "no daemon is running for %s; opcontrol --start starts one",
			     session_dir);
		err->code = ESRCH;
		return -1;
	}
	if (errno == EAGAIN) {
		pid_t pid = 0;

		op_session_dir_is_locked(session_dir, &pid);
		return fail_as_silent(pid, err);
	}
	op_error_set(err, errno, "cannot reach the daemon for %s", session_dir);
	if (err->code == EACCES)
		op_error_append(err, "; run as root, or start the daemon with --group");
	return -1;
}

int op_control_call(const char *session_dir, enum op_verb verb, const char *argument,
		    struct op_buffer *reply, struct op_error *err)
{
	auto_close int fd = connect_to_daemon(session_dir, err);
	auto_free char *request = op_format("%c%s", '0' + verb, argument ?: "");
	auto_free char *answer = op_alloc(MAX_REPLY_SIZE + 1, 1);

	if (fd < 0)
		return -1;
	if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return op_fail_os(err, errno, "cannot reach the daemon for %s", session_dir);
	if (wait_for_answer(fd, verb, err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(recv(fd, answer, MAX_REPLY_SIZE, 0)) <= 0)
		return op_fail(err,
			       "the daemon ended without answering; see %s/" OP_SAMPLES_DIR
			       "/oprofiled.log",
			       session_dir);
	if (answer[0] != REPLY_DONE)
		return op_fail(err, "%s", answer + 1);
	if (reply)
		op_buffer_printf(reply, "%s", answer + 1);
	return 0;
}

bool op_control_exists(const struct op_session_dir *dir)
{
	return faccessat(dir->fd, SOCKET_NAME, F_OK, 0) == 0 || errno != ENOENT;
}

void op_control_remove(const struct op_session_dir *dir)
{
	unlinkat(dir->fd, SOCKET_NAME, 0);
}

int op_control_listen(const struct op_session_dir *dir, struct op_error *err)
{
	auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(dir->fd);
	const struct op_ownership *owner = &dir->ownership;

	op_control_remove(dir);

	/* Set the mode by umask, since chmod would follow a symlink swapped in after bind. */
	mode_t mask = umask(owner->group_reads ? 0117 : 0177);
	bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

	umask(mask);
	if (!bound ||
	    (owner->group_reads &&
	     fchownat(dir->fd, SOCKET_NAME, (uid_t)-1, owner->group, AT_SYMLINK_NOFOLLOW) < 0) ||
	    listen(fd, BACKLOG) < 0)
		return op_fail_os(err, errno, "cannot create the socket %s/" SOCKET_NAME,
				  dir->path);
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
