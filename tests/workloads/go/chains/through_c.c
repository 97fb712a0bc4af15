/* The C side of through_c.go. */
void inGo(void);

static __attribute__((noinline)) void c_leaf(void)
{
	for (unsigned i = 0, value = 1; i < 150000000; i++) {
		value = value * 1664525 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

void calls_go(void)
{
	c_leaf();
	inGo();
	__asm__ volatile("");
}
