/* Talks to the emulator in GDB's remote serial protocol, over a socket in the current directory. */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/host/live/live_host.h"
#include "libop/image/elf/elf_symbols.h"
#include "libutil/file.h"
#include "tests/tools/true_stacks/target.h"

#define SOCKET_NAME "emulator.socket"

/* GDB has numbers of its own for signals. */
enum { GDB_SIGUSR1 = 30, GDB_SIGUSR2 = 31, LARGEST_READ = 1024 };

static struct {
	struct target target;
	const struct op_unwind_arch *arch;
	struct op_mapping_record code;
	uint64_t stack_top;
	FILE *replies;
	char *reply;
	size_t reply_capacity;
} emulator;

static OP_PRINTF(1) const char *ask(const char *format, ...)
{
	auto_free char *request = op_format_arguments(format);
	uint8_t sum = 0;
	char checksum[2];

	for (const char *letter = request; *letter; letter++)
		sum += (uint8_t)*letter;
	if (dprintf(fileno(emulator.replies), "$%s#%02x", request, sum) < 0 ||
	    getdelim(&emulator.reply, &emulator.reply_capacity, '$', emulator.replies) < 0 ||
	    getdelim(&emulator.reply, &emulator.reply_capacity, '#', emulator.replies) < 0 ||
	    fread(checksum, sizeof(checksum), 1, emulator.replies) != 1)
		errx(1, "the emulator has gone");
	send(fileno(emulator.replies), "+", 1, MSG_NOSIGNAL);
	return emulator.reply;
}

static uint8_t take_hex_byte(const char **text)
{
	const char digits[] = { (*text)[0], (*text)[1], '\0' };

	*text += 2;
	return (uint8_t)strtoul(digits, NULL, 16);
}

static int run(struct target *target, bool only_one_step, int signal)
{
	const char *reply = ask("vCont;%c%02x:%x", only_one_step ? 'S' : 'C',
				signal == SIGUSR1 ? GDB_SIGUSR1 : signal, target->pid);
	char kind = *reply++;
	int number = take_hex_byte(&reply);

	if (kind == 'W' && !number)
		return TARGET_HAS_EXITED;
	if (kind != 'T' && kind != 'S')
		errx(1, "the program has failed");
	if (number == GDB_SIGUSR1)
		return SIGUSR1;
	return number == GDB_SIGUSR2 ? SIGUSR2 : number;
}

/* On both Arm architectures, GDB lists the registers as perf does. */
static void read_registers(struct target *target, struct op_user_registers *registers)
{
	uint64_t sampled[OP_UNWIND_REGISTERS + 1] = { 0 };
	const char *reply = ask("g");

	(void)target;
	for (size_t i = 0; i < emulator.arch->sampled.count; i++) {
		for (size_t byte = 0; byte < emulator.arch->word_size; byte++)
			sampled[i] |= (uint64_t)take_hex_byte(&reply) << (8 * byte);
	}
	op_user_registers_decode(registers, emulator.arch, sampled);
	if (!emulator.stack_top)
		emulator.stack_top = registers->values[emulator.arch->stack_pointer];
}

/* Only the stack is read, and each request is slow, so stop soon after the first frame. */
static size_t read_memory(struct target *target, uint64_t address, void *bytes, size_t size)
{
	enum { ABOVE_FIRST_FRAME = 64, OF_ANOTHER_STACK = 6 * 1024 };
	uint64_t to_top = emulator.stack_top + ABOVE_FIRST_FRAME - address;
	size_t done = 0;

	(void)target;
	size = (size_t)(to_top < size ? to_top : OP_MIN(size, (size_t)OF_ANOTHER_STACK));
	while (done < size) {
		size_t end = OP_MIN(size, done + LARGEST_READ);
		const char *reply = ask("m%" PRIx64 ",%zx", address + done, end - done);

		if (*reply == 'E')
			break;
		while (done < end)
			((uint8_t *)bytes)[done++] = take_hex_byte(&reply);
	}
	return done;
}

static bool read_process(const struct op_host *host, int32_t pid,
			 struct op_process_snapshot *snapshot)
{
	struct op_mapping_record mapping = emulator.code;

	mapping.path = op_strdup(mapping.path);
	*snapshot = (struct op_process_snapshot){ .pid = pid,
						  .living_tid = pid,
						  .taken_at = host->now(host),
						  .program = op_strdup(mapping.path) };
	op_vector_push(&snapshot->threads, ((struct op_thread_snapshot){ pid, "main", false }));
	op_vector_push(&snapshot->mappings, mapping);
	return true;
}

static int open_mapped_file(const struct op_host *host, const struct op_seen_file *file,
			    const struct op_image_user *user, struct op_error *error)
{
	(void)host;
	(void)user;
	(void)error;
	return open(file->mapping.path, O_RDONLY | O_CLOEXEC);
}

static void read_program(const char *path)
{
	auto_symtab struct op_symtab layout = { 0 };
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct op_error error;
	auto_elf Elf *elf = op_elf_open(fd, &error);
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header))
		errx(1, "cannot read %s", path);
	emulator.arch = op_unwind_arch_find(header.e_machine);
	op_elf_read_segments(elf, &layout);
	if (!emulator.arch || layout.segments.count != 1)
		errx(1, "%s is not a program with one code segment", path);

	const struct op_code_segment *code = &layout.segments.items[0];

	emulator.code = (struct op_mapping_record){ .start = code->address,
						    .end = code->address + code->size,
						    .offset = code->offset,
						    .path = realpath(path, NULL) };
}

static void connect_to_emulator(void)
{
	enum { PAUSE_US = 2000, MOST_TRIES = 30000 };
	const struct sockaddr_un address = { AF_UNIX, SOCKET_NAME };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	for (int tries = 0; connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0;) {
		if (++tries == MOST_TRIES)
			err(1, "cannot reach the emulator");
		usleep(PAUSE_US);
	}
	unlink(SOCKET_NAME);
	emulator.replies = fdopen(fd, "r");
}

struct target *start_emulated(const char *name, const char *program)
{
	struct target *target = &emulator.target;

	read_program(program);
	*target = (struct target){ fork(), op_live_host(""), run, read_registers, read_memory };
	if (target->pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execlp(name, name, "-g", SOCKET_NAME, program, NULL);
		err(1, "%s", name);
	}
	target->host.read_process = read_process;
	target->host.open_mapped_file = open_mapped_file;
	connect_to_emulator();
	return target;
}
