// A second image. The program maps it whole and calls its entry point.
#include "work.h"

static __attribute__((noipa)) unsigned checksum(unsigned rounds)
{
	return spin(rounds);
}

extern "C" unsigned library_entry(unsigned rounds)
{
	return checksum(rounds) + spin(rounds / 4);
}
