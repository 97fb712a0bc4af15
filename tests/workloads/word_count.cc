// word_count ROUNDS: a small program whose time is nearly all in the templates of C++'s library.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

static std::vector<std::string> make_words(unsigned count)
{
	std::vector<std::string> words;
	unsigned state = 1;

	words.reserve(count);
	for (unsigned i = 0; i < count; i++) {
		state = state * 1103515245 + 12345;
		words.push_back("word number " + std::to_string(state % 50000));
	}
	return words;
}

static size_t count_words(const std::vector<std::string> &words)
{
	std::map<std::string, int> counts;

	for (const auto &word : words)
		counts[word]++; // the counting line
	return counts.size();
}

int main(int argc, char **argv)
{
	auto words = make_words(100000);
	size_t distinct = 0;

	for (long round = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1; round > 0; round--)
		distinct += count_words(words);
	std::sort(words.begin(), words.end()); // the sorting line
	return distinct == 0;
}
