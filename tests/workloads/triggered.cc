// Overloads, a template, and a function that is left by an exception.
#include "touch.h"

extern "C" {
TOUCH_FUNCTION(inside, 1)
TOUCH_FUNCTION(outside, 2)
}

namespace shop
{
struct Till {
	__attribute__((noinline)) void add(int pages) const
	{
		inside(pages);
	}

	__attribute__((noinline)) void add(double pages) const
	{
		inside(2 * (size_t)pages);
	}
};

template <typename T> __attribute__((noinline)) T weigh(T pages)
{
	inside(pages);
	return pages;
}

__attribute__((noinline)) void refuse(int pages)
{
	try {
		throw pages;
	} catch (int) {
		inside(pages);
	}
	inside(pages);
	throw pages;
}
} // namespace shop

int main(int argc, char **)
{
	shop::Till till;

	till.add(3 * argc);
	till.add(2.0 * argc);
	shop::weigh(5L * argc);
	for (int i = 0; i < 3; i++) {
		try {
			shop::refuse(argc);
		} catch (int) {
			outside(10);
		}
	}
}
