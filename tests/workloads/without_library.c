/* An x86-64 program without a C library, whose functions lie right after its entry point. */
static volatile int sink;

void begin(void);

__asm__(".globl _start\n"
	"_start: call begin\n"
	"mov $60, %eax\n" /* exit */
	"xor %edi, %edi\n"
	"syscall\n");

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
	sink++;
}
