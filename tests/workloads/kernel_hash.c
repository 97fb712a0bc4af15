/* kernel_hash ALGORITHM SECONDS: has the kernel, in a module, hash data for so long. */
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "spin.h"

int main(int argc, char **argv)
{
	static char block[65536];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int listener = socket(AF_ALG, SOCK_SEQPACKET, 0);

	if (argc < 3)
		return 2;
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[1]);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0)
		return 1;

	int hash = accept(listener, NULL, NULL);

	while (thread_seconds() < strtod(argv[2], NULL)) {
		if (write(hash, block, sizeof(block)) < 0)
			return 1;
	}
	return 0;
}
