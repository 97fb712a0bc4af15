// Its time goes to a function that exists only inlined, two deep, in another.
#include "spin.h"

namespace demo
{
inline __attribute__((always_inline)) uint64_t innermost(uint64_t value)
{
	for (int i = 0; i < 10 * SPIN_UNIT; i++) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}

inline __attribute__((always_inline)) uint64_t middle(uint64_t value)
{
	return innermost(value) + 1;
}

__attribute__((noinline)) uint64_t outer(uint64_t value)
{
	return middle(value) ^ value;
}
} // namespace demo

int main()
{
	uint64_t value = 1;

	while (thread_seconds() < 0.2)
		value = demo::outer(value);
	return value == 0;
}
