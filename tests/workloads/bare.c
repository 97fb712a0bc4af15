/* Needs no C library, so that it can be built for any word size. It runs until it is killed. */
__attribute__((noinline)) static void forever(void)
{
	for (unsigned value = 1;; value = value * 1664525 + 1)
		__asm__ volatile("" : "+r"(value));
}

void _start(void)
{
	forever();
}
