"""The quadratic dynamic programming solution of the divisor game, as a function and a program."""


def alice_wins(n):
    is_win = [False] * (n + 1)
    for remaining in range(2, n + 1):
        for x in range(1, remaining):
            if remaining % x == 0 and not is_win[remaining - x]:
                is_win[remaining] = True
                break
    return is_win[n]


if __name__ == "__main__":
    for _ in range(int(input())):
        print("ALICE" if alice_wins(int(input())) else "BOB")
