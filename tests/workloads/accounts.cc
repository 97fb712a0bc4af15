// Its time is in the standard library's code, inlined into a function with a long name.
#include <numeric>
#include <vector>

#include "spin.h"

namespace accounts
{
struct Currency;

template <typename Unit>
__attribute__((noinline)) double balance(const std::vector<double> &entries, double opening)
{
	return std::accumulate(entries.begin(), entries.end(), opening); // the hot line
}
} // namespace accounts

int main(int argc, char **)
{
	const std::vector<double> entries(argc * SPIN_UNIT, 7);
	double sum = 0;

	while (thread_seconds() < 0.2)
		sum = accounts::balance<accounts::Currency>(entries, sum); // the calling line
	return sum == 0;
}
