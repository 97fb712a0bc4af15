/* The tutorial's program. It counts distinct words, slowly, and a profile shows why. */

#include <stdio.h>
#include <string.h>

enum { LINES = 30000, KINDS = 4000, LONGEST = 16 };

static char known[KINDS][LONGEST];
static int known_count;

static int find(const char *word)
{
	for (int i = 0; i < known_count; i++) {
		if (strcmp(known[i], word) == 0)
			return i;
	}
	return -1;
}

__attribute__((noinline)) void parse_line(char *line)
{
	for (char *word; (word = strsep(&line, " "));) {
		if (find(word) < 0 && known_count < KINDS)
			snprintf(known[known_count++], LONGEST, "%s", word);
	}
}

__attribute__((noinline)) void solve(void)
{
	char line[2 * LONGEST];

	for (int i = 0; i < LINES; i++) {
		snprintf(line, sizeof(line), "w%d w%d", i * 7 % KINDS, i * 13 % KINDS);
		parse_line(line);
	}
}

int main(void)
{
	solve();
	printf("%d distinct words\n", known_count);
	return 0;
}
