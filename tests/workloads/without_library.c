/* An x86-64 program without a C library, whose functions lie right after its entry point. */
static volatile int sink;

void begin(void);

/* Only a pointer leads to the second function, and nothing shows where the first one ends. */
__asm__(".globl _start\n"
	"_start: call begin\n"
	"call quit\n"
	"after_entry: nop\n"
	"ret\n"
	"quit: mov $60, %eax\n"
	"xor %edi, %edi\n"
	"syscall\n");

void after_entry(void);

static void (*volatile pointer)(void) = after_entry;

static __attribute__((noinline)) void inner(int count)
{
	while (count--)
		sink++;
}

static __attribute__((noinline)) void outer(void)
{
	inner(3);
	sink++;
}

void begin(void)
{
	outer();
	pointer();
	sink++;
}
