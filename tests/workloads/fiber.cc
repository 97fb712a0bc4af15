/* Spins in a fiber of Boost.Context. */
#include <boost/context/fiber.hpp>

#include "spin.h"

extern "C" {
SPIN_FUNCTION(leaf, 1)

__attribute__((noinline)) void in_fiber()
{
	spin_for(leaf, 0.2);
}
}

int main()
{
	boost::context::fiber([](boost::context::fiber &&caller) {
		in_fiber();
		return std::move(caller);
	}).resume();
}
