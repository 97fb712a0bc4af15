/* Branches whose counts are known. Built with RUNS_LONG, it gives enough plain samples. */
#ifdef RUNS_LONG
enum { ROUNDS = 60000000 };
#else
enum { ROUNDS = 2000 };
#endif

static volatile unsigned sink;

__attribute__((noinline)) static void rare(unsigned value)
{
	sink = sink * 31 + value; /* RARE */
}

void common(unsigned value);
void never(unsigned value);

__attribute__((noinline)) void common(unsigned value)
{
	sink = sink * 17 + value; /* COMMON */
}

__attribute__((noinline)) void never(unsigned value)
{
	sink ^= value;
}

static inline __attribute__((always_inline)) void choose(unsigned round)
{
	if (round % 10 == 0)
		rare(round);
	else
		common(round);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (unsigned round = 0; round < ROUNDS; round++) {
		choose(round);
		if (argc > 5)
			never(round);
	}
	return 0;
}
