// Spends its time in functions whose names have commas, brackets and twins.
#include <vector>

#include "spin.h"

namespace geometry
{
template <int N, typename T>
__attribute__((noinline)) uint64_t blend(const std::vector<T> &values, int rounds, bool)
{
	uint64_t value = values.size() + N;

	while (rounds--) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
	return value;
}
} // namespace geometry

SPIN_FUNCTION(plain, 5)

int main(int argc, char **)
{
	const std::vector<int> values(argc);

	while (thread_seconds() < 0.4) {
		geometry::blend<16>(values, argc * 3 * SPIN_UNIT, argc > 1);
		plain(argc * SPIN_UNIT);
	}
}
