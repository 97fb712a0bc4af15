// The workload of the stored sessions, for x86-64. It has no C library, so that the sessions hold
// no code but its own. Its argument is one of: plain, changed, threads, map, dump.
#include <asm/unistd.h>
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#include "work.h"

enum { PAGE = 4096, LIBRARY_SIZE = 4 * PAGE, STACK_SIZE = 4 * PAGE, CODE_SIZE = 64 };

static long call_kernel(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static char *map_memory(long size, int protection, long fd = -1)
{
	return (char *)call_kernel(__NR_mmap, 0, size, protection,
				   MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd);
}

static long open_file(const char *path, int flags)
{
	return call_kernel(__NR_open, (long)path, flags, 0644);
}

static void append(char *&end, const char *text)
{
	while ((*end = *text++))
		end++;
}

static void append(char *&end, long number)
{
	if (number >= 10)
		append(end, number / 10);
	*end++ = (char)('0' + number % 10);
}

static long create_file_for_pid(const char *prefix, const char *suffix)
{
	char path[64];
	char *end = path;

	append(end, prefix);
	append(end, call_kernel(__NR_getpid));
	append(end, suffix);
	return open_file(path, O_RDWR | O_CREAT);
}

namespace shapes
{
template <typename Number> struct Solver {
	__attribute__((noipa)) static Number solve(unsigned rounds)
	{
		return (Number)spin(rounds);
	}
};

__attribute__((noipa)) unsigned descend(int depth)
{
	return (depth ? descend(depth - 1) : Solver<long>::solve(2 * UNIT)) + spin(UNIT);
}
} // namespace shapes

extern "C" __attribute__((noipa)) unsigned touch_pages(int count)
{
	volatile char *pages = map_memory(count * PAGE, PROT_READ | PROT_WRITE);

	for (int i = 0; i < count; i++)
		pages[i * PAGE] = 1;
	return spin(UNIT);
}

static work_function *load_library()
{
	char *file = map_memory(LIBRARY_SIZE, PROT_READ | PROT_EXEC,
				open_file("libexample.so", O_RDONLY));

	return (work_function *)(file + ((Elf64_Ehdr *)file)->e_entry);
}

static void run_plain(bool is_changed)
{
	shapes::Solver<int>::solve(is_changed ? 3 * UNIT : 8 * UNIT);
	shapes::descend(2);
	load_library()(4 * UNIT);
	if (is_changed)
		touch_pages(8);
}

[[noreturn]] static void worker()
{
	shapes::Solver<int>::solve(6 * UNIT);
	touch_pages(120);
	call_kernel(__NR_exit);
	__builtin_unreachable();
}

static void run_threads()
{
	long result = __NR_clone;

	__asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; call *%%rdx; 1:"
			 : "+a"(result)
			 : "D"(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD),
			   "S"(map_memory(STACK_SIZE, PROT_READ | PROT_WRITE) + STACK_SIZE),
			   "d"(worker)
			 : "rcx", "r11", "memory");
	shapes::descend(1);
	touch_pages(60);
}

template <typename Record> static void put(long fd, const Record &record)
{
	call_kernel(__NR_write, fd, (long)&record, sizeof(record));
}

// Appends a jitdump's JIT_CODE_DEBUG_INFO and JIT_CODE_LOAD records.
static void announce(long fd, const char *code, const char (&name)[8], uint32_t line)
{
	static uint64_t index;
	struct timespec now;

	call_kernel(__NR_clock_gettime, CLOCK_MONOTONIC, (long)&now);

	uint64_t time = now.tv_sec * 1000000000UL + now.tv_nsec;
	uint64_t address = (uint64_t)code;
	uint32_t pid = (uint32_t)call_kernel(__NR_getpid);
	struct {
		uint32_t type, size;
		uint64_t time, code, count, address;
		uint32_t line, discriminator;
		char file[16];
	} lines = { 2, sizeof(lines), time, address, 1, address, line, 0, "script.txt" };
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t vma, code, code_size, index;
	} load = { 0, 0, time, pid, pid, address, address, CODE_SIZE, index++ };

	load.size = sizeof(load) + sizeof(name) + CODE_SIZE;
	put(fd, lines);
	put(fd, load);
	put(fd, name);
	call_kernel(__NR_write, fd, (long)code, CODE_SIZE);
}

static char *make_code()
{
	char *code =
		(char *)call_kernel(__NR_mmap, 0x10000000, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);

	for (int i = 0; i < 2 * CODE_SIZE; i++)
		code[i] = ((volatile char *)shapes::Solver<int>::solve)[i % CODE_SIZE];
	return code;
}

// The perf map names only the first of two copies of the code.
static void run_with_map()
{
	static const char line[] = "10000000 40 LazyCompile:*mapped script.js:3\n";
	char *code = make_code();

	call_kernel(__NR_write, create_file_for_pid("/tmp/perf-", ".map"), (long)line,
		    sizeof(line) - 1);
	((work_function *)code)(5 * UNIT);
	((work_function *)(code + CODE_SIZE))(2 * UNIT);
}

// Two functions take turns at one address.
static void run_with_dump()
{
	static const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64 };
	long fd = create_file_for_pid("/tmp/jit-", ".dump");
	char *code = make_code();

	put(fd, header);
	map_memory(PAGE, PROT_READ | PROT_EXEC, fd);
	announce(fd, code, "initial", 7);
	((work_function *)code)(3 * UNIT);
	announce(fd, code, "rebuilt", 9);
	((work_function *)code)(6 * UNIT);
}

extern "C" void run(const char *mode)
{
	if (*mode == 't')
		run_threads();
	else if (*mode == 'm')
		run_with_map();
	else if (*mode == 'd')
		run_with_dump();
	else
		run_plain(*mode == 'c');
	call_kernel(__NR_exit);
}

__asm__(".text; .globl _start; .type _start, @function; _start:"
	".cfi_startproc; .cfi_undefined rip; mov 16(%rsp), %rdi; call run; hlt; .cfi_endproc;"
	".size _start, . - _start");
