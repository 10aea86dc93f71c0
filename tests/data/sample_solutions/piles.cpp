// A solution to the piles game. The argument names a realistic bug to enable, if any.
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char **argv) {
    const std::string bug = argc > 1 ? argv[1] : "";
    std::ios::sync_with_stdio(false);
    int cases;
    std::cin >> cases;
    long long total = 0, even_index_sum = 0;
    while (cases--) {
        int count;
        std::cin >> count;
        // `at` throws on an out-of-bounds index; with a raw array that is undefined behavior.
        std::vector<long long> piles(bug == "short-array" ? 10000 : count);
        if (bug != "not-reset") total = even_index_sum = 0;
        for (int i = 0; i < count; ++i) {
            std::cin >> piles.at(i);
            total += piles[i];
            if (i % 2 == 0) even_index_sum += piles[i];
        }
        long long measure = even_index_sum + total / 2;
        if (bug == "overflow") measure = static_cast<std::int32_t>(measure);
        if (bug == "float") measure = static_cast<long long>(static_cast<float>(measure));
        bool alice = count == 1 ? piles[0] >= 2 : total % 2 == 0 && measure % 2 == 1;
        std::cout << (alice ? "Alice\n" : "Bob\n");
        if (bug == "first-case-only") break;
    }
}
