// A contestant's solution to the piles game, with unsynchronised iostreams.
#include <iostream>

int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    int case_count;
    std::cin >> case_count;
    while (case_count--) {
        int pile_count;
        std::cin >> pile_count;
        long long total = 0, even_index_sum = 0;
        for (int i = 0; i < pile_count; ++i) {
            long long pile;
            std::cin >> pile;
            total += pile;
            if (i % 2 == 0) even_index_sum += pile;
        }
        bool alice_wins =
            pile_count == 1 ? total >= 2 : total % 2 == 0 && (even_index_sum + total / 2) % 2 == 1;
        std::cout << (alice_wins ? "Alice\n" : "Bob\n");
    }
}
