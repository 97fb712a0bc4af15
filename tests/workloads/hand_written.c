/* Calls the functions of hand_written.S between two SIGUSR2, for tests/tools/true_stacks. */
#include <signal.h>
#include <unistd.h>

typedef void assembly(void (*call_back)(void));

assembly without_record, computes_in_frame_pointer, keeps_stack_pointer_in_register,
	keeps_stack_pointer_in_frame, has_cfa_in_scratch_register, has_cfa_in_red_zone,
	has_careless_cfi;

static volatile int sink = 20;

static void call_back(void)
{
	sink++;
}

/* The array gives it a frame record, which a walk by frame pointers takes for its callee's. */
static __attribute__((noinline)) void outer(assembly *function)
{
	volatile char bytes[sink];

	bytes[0] = 1;
	without_record(call_back);
	function(call_back);
	sink += bytes[0];
}

int main(void)
{
	kill(getpid(), SIGUSR2);
	outer(without_record);
	outer(computes_in_frame_pointer);
	outer(keeps_stack_pointer_in_register);
	outer(keeps_stack_pointer_in_frame);
	outer(has_cfa_in_scratch_register);
	outer(has_cfa_in_red_zone);
	outer(has_careless_cfi);
	kill(getpid(), SIGUSR2);
	return 0;
}
