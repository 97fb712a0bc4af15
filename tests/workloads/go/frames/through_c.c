/* The C side of through_c.go. */
int inGo(int number);

static __attribute__((noinline)) int inner(int number)
{
	return inGo(number) + 1;
}

int calls_go(int number)
{
	return inner(number) * 2;
}
