// Makes known numbers of calls and system calls: in its first thread, a second one and a child.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

namespace shop
{
volatile long total;

template <typename Price, typename Count> __attribute__((noipa)) void add(Price price, Count count)
{
	total = total + price * count;
}

__attribute__((noipa)) void sell(int count)
{
	total = total + count;
}

__attribute__((noipa)) void sell(int count, long price)
{
	total = total + count * price;
}
} // namespace shop

extern "C" __attribute__((noipa)) void work(int rounds)
{
	for (int i = 0; i < rounds; i++) {
		shop::add(2L, i);
		shop::sell(i);
		shop::sell(i, 2);
		shop::total = getppid();
	}
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? (int)std::strtol(argv[1], nullptr, 10) : 100;

	work(rounds);
	std::thread(work, rounds).join();
	if (fork() == 0) {
		work(rounds);
		_exit(0);
	}
	wait(nullptr);
	return 0;
}
