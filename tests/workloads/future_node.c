/* Looks like a node whose V8 is of a version that does not exist. */
#include <time.h>

const int v8dbg_TaggedSize = 8;
const int major_version __asm__("_ZN2v88internal7Version6major_E") = 99;
const int minor_version __asm__("_ZN2v88internal7Version6minor_E") = 1;

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10)
		continue;
	return 0;
}
