/*
 * Each kind of frame that a C compiler makes, in a few thousand instructions. It is for
 * tests/tools/true_stacks, which steps from its first SIGUSR2 to its second.
 */
#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa))
#else
#define KEEP __attribute__((noinline))
#endif

struct large {
	long words[6];
};

static volatile int sink;
static volatile int three = 3;

static KEEP int leaf(int number)
{
	return number * 3 + sink;
}

static int (*volatile leaf_pointer)(int) = leaf;

static KEEP int leaf_with_frame(int count)
{
	volatile int numbers[40];

	for (int i = 0; i < count; i++)
		numbers[i] = i;
	return numbers[count / 2];
}

static KEEP int recursive(int depth) // NOLINT(misc-no-recursion)
{
	int result = depth ? recursive(depth - 1) : leaf(depth);

	sink = result;
	return result + depth;
}

static KEEP int saves_registers(int seed)
{
	int a = leaf(seed);
	int b = leaf(a);
	int c = leaf(b);
	int d = leaf(c);
	int e = leaf(d);
	int f = leaf(e);

	return leaf(f) + a * b + c * d + e * f + seed;
}

static KEEP double saves_floats(double first, double second)
{
	double product = first * second + leaf(1);

	return product * leaf(2) + first - second;
}

static KEEP int with_array(int size)
{
	volatile char bytes[size * 24];

	bytes[0] = 1;
	return leaf(size) + bytes[0];
}

static KEEP int allocates_in_a_loop(int count)
{
	int total = 0;

	for (int i = 0; i < count; i++) {
		volatile char *bytes = alloca((size_t)three * 8);

		bytes[0] = 1;
		total += leaf_pointer(bytes[0]);
	}
	return total;
}

static KEEP int realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));

	aligned[0] = (char)size;
	return leaf(size) + aligned[0];
}

static KEEP int realigned_with_array(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char bytes[size * 8];

	aligned[0] = bytes[0] = 1;
	return leaf(size) + aligned[0] + bytes[0];
}

/* Its array lies over the dead frames of earlier calls, with their return addresses. */
static KEEP int with_large_frame(int index)
{
	volatile char bytes[9000];

	bytes[index] = 1;
	return leaf_pointer(index) + bytes[index];
}

static KEEP int variadic(int count, ...)
{
	va_list arguments;
	int total = 0;

	va_start(arguments, count);
	while (count--)
		total += leaf(va_arg(arguments, int));
	va_end(arguments);
	return total;
}

static KEEP int many_arguments(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
	return leaf(a + b + c + d + e) + f + g + h + i + j;
}

static KEEP int passes_arguments_on_the_stack(int a)
{
	int b = leaf(a);

	return many_arguments(a, b, a, b, a, b, a, b, leaf(b), a) + variadic(3, a, b, a) + b;
}

static KEEP struct large returns_struct(struct large value)
{
	value.words[1] = leaf((int)value.words[0]);
	return value;
}

static KEEP int with_switch(int choice)
{
	switch (choice) {
	case 0:
		return leaf(7) + 1;
	case 1:
		return leaf_with_frame(4) * 2;
	case 2:
		return sink - 9;
	case 3:
		return leaf(2) ^ leaf(3);
	case 4:
		return leaf_pointer(4);
	case 5:
		return sink * 77;
	default:
		return 0;
	}
}

static KEEP int interprets(const unsigned char *code)
{
	static const void *const handlers[] = { &&add, &&call, &&end };
	int value = 0;

	goto *handlers[*code++];
add:
	value += sink;
	goto *handlers[*code++];
call:
	value = leaf(value);
	goto *handlers[*code++];
end:
	return value;
}

static KEEP int ends_in_a_jump(int number)
{
	return saves_registers(leaf(number));
}

static KEEP int ends_in_an_indirect_jump(int number)
{
	return leaf_pointer(leaf(number));
}

/* Only one of its paths needs a frame. */
static KEEP int returns_early(int number)
{
	if (number < 2)
		return number;
	return leaf(number) + leaf(number + 1);
}

static KEEP __attribute__((cold)) void rarely(int number)
{
	sink = leaf(number);
}

static KEEP int has_cold_part(int number)
{
	int result = leaf(number);

	if (__builtin_expect(number == three, 0)) {
		rarely(result);
		result += leaf(result);
	}
	if (number > 100)
		abort();
	return result + leaf(number);
}

static int compare(const void *left, const void *right)
{
	return leaf(*(const int *)left) - leaf(*(const int *)right);
}

static KEEP int calls_the_c_library(void)
{
	int numbers[] = { 3, 1, 2 };
	char text[40] = "some text";
	struct timespec now;

	qsort(numbers, (size_t)three, sizeof(*numbers), compare);
	memmove(text + three, text, (size_t)three * 5);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return numbers[0] + (int)strlen(text) + (int)((long long)now.tv_sec / three);
}

static void handle(int number)
{
	sink = leaf(number);
}

static void handle_with_context(int number, siginfo_t *information, void *context)
{
	sink = leaf(number) + (information && context);
}

static KEEP void takes_signals(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	kill(getpid(), SIGUSR1);
	sigaction(
		SIGUSR1,
		&(struct sigaction){ .sa_sigaction = handle_with_context, .sa_flags = SA_SIGINFO },
		NULL);
	kill(getpid(), SIGUSR1);
	sink++;
}

static KEEP __attribute__((noreturn)) void never_returns(int count)
{
	for (;;) {
		if (leaf(count--) && count < 0) {
			kill(getpid(), SIGUSR2);
			_exit(0);
		}
	}
}

/* Its return address is outside it. */
static KEEP void ends_in_a_call(int count)
{
	never_returns(leaf_with_frame(count) + 1);
}

int main(void)
{
	struct large large = { { 1 } };

	kill(getpid(), SIGUSR2);
	sink = recursive(three) + saves_registers(1) + (int)saves_floats(three, 2);
	sink = with_array(three) + allocates_in_a_loop(three) + realigned(1);
	sink = realigned_with_array(three) + with_large_frame(three);
	sink = passes_arguments_on_the_stack(three) + (int)returns_struct(large).words[1];
	for (int i = 0; i <= 2 * three; i++)
		sink = with_switch(i);
	sink = interprets((const unsigned char[]){ 0, 1, 0, 2 });
	sink = ends_in_a_jump(1) + ends_in_an_indirect_jump(1);
	sink = returns_early(1) + returns_early(three) + has_cold_part(three);
	sink = calls_the_c_library();
#ifndef WITHOUT_SIGNALS
	takes_signals();
#endif
	if (three)
		ends_in_a_call(three);
	return 1;
}
