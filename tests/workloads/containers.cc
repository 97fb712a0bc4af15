// Heavy on the standard library's templates: slow to compile, and deeply inlined when it runs.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

static std::vector<std::string> make_words(std::mt19937 &random, size_t count)
{
	std::vector<std::string> words;

	for (size_t i = 0; i < count; i++) {
		std::ostringstream word;

		word << "w" << std::hex << random() % 50000;
		words.push_back(word.str());
	}
	return words;
}

template <typename Map> static size_t count_distinct(const std::vector<std::string> &words)
{
	Map counts;

	for (const auto &word : words)
		counts[word]++;
	return std::accumulate(
		counts.begin(), counts.end(), size_t(0),
		[](size_t sum, const auto &pair) { return sum + (pair.second > 1); });
}

int main(int argc, char **argv)
{
	const std::regex pattern("w[0-9]+[a-f]{1,2}(0|ff)?");
	std::mt19937 random(1);
	size_t total = 0;

	for (int round = argc > 1 ? std::atoi(argv[1]) : 10; round > 0; round--) {
		auto words = make_words(random, 50000);

		total += count_distinct<std::map<std::string, int>>(words);
		total += count_distinct<std::unordered_map<std::string, int>>(words);
		std::stable_sort(words.begin(), words.end());
		total += std::count_if(words.begin(), words.end(), [&](const std::string &word) {
			return std::regex_match(word, pattern);
		});
	}
	std::printf("%zu\n", total);
}
