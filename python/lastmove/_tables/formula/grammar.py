"""The Python source template of each formula operator.

In a template, {x} is the loop variable for an item, and {i} the one for its index.
"""

# Precedence levels, from lowest to highest.
OR, AND, COMPARISON, BITWISE, SUM, PRODUCT, ATOM = range(7)
# Maps an operator to (template, precedence, minimum precedence of each operand).
OPERATOR_TEMPLATES: dict[str, tuple[str, int, tuple[int, ...]]] = {
    "or": ("{} or {}", OR, (COMPARISON, COMPARISON)),
    "and": ("{} and {}", AND, (COMPARISON, COMPARISON)),
    **{
        op: (f"{{}} {op} {{}}", COMPARISON, (SUM, SUM)) for op in ("==", "!=", ">", "<=", "<", ">=")
    },
    **{op: (f"{{}} {op} {{}}", BITWISE, (ATOM, ATOM)) for op in "^&|"},
    **{op: (f"{{}} {op} {{}}", SUM, (SUM, PRODUCT)) for op in "+-"},
    **{op: (f"{{}} {op} {{}}", PRODUCT, (PRODUCT, ATOM)) for op in ("*", "//", "%")},
    "distance": ("abs({} - {})", ATOM, (SUM, PRODUCT)),
    "least": ("min({}, {})", ATOM, (OR, OR)),
    "greatest": ("max({}, {})", ATOM, (OR, OR)),
    "common": ("gcd({}, {})", ATOM, (OR, OR)),
    **{op: (f"{{}}.{op}()", ATOM, (ATOM,)) for op in ("bit_length", "bit_count")},
    **{
        op: (f"{op}({{}})", ATOM, (OR,))
        for op in "twos odd_part isqrt golden factors digit_sum is_square is_fibonacci".split()  # noqa: SIM905
    },
    "sorted": ("sorted({})", ATOM, (OR,)),
    "distinct": ("sorted(set({}))", ATOM, (OR,)),
    "gaps": ("gaps({})", ATOM, (OR,)),
    **{
        subscript: (f"{{}}{subscript}", ATOM, (ATOM,))
        for subscript in ("[::2]", "[1::2]", "[1:]", "[:-1]", "[::-2]", "[-2::-2]", "[::-1]")
    },
    "count": ("{}.count({})", ATOM, (ATOM, OR)),
    "occurrences": ("sum({0}.startswith({1}, {i}) for {i} in range(len({0})))", ATOM, (ATOM, OR)),
    "frequencies": ("Counter({}).values()", ATOM, (OR,)),
    "runs": ("run_lengths({})", ATOM, (OR,)),
    "runs_of": ("lengths_of_runs_of({1}, {0})", ATOM, (OR, OR)),
    "digits": ("list(map(int, {}))", ATOM, (OR,)),
    "steps": ("gaps({})[1:]", ATOM, (OR,)),
    "rises": ("[{x} > 0 for {x} in gaps({})[1:]]", ATOM, (OR,)),
    "with_index": ("[{x} - {i} for {i}, {x} in enumerate({})]", ATOM, (OR,)),
    "each_item": ("[{1} for {x} in {0}]", ATOM, (OR, OR)),
    "prefix_sums": ("list(accumulate({}))", ATOM, (OR,)),
    "prefix_xors": ("list(accumulate({}, xor))", ATOM, (OR,)),
    "prefix_maxima": ("list(accumulate({}, max))", ATOM, (OR,)),
}
# A fold has two operands: {sequence}, and the expression {mapper} that is applied to each item.
# {items} is the mapped sequence. {bare_items} is the same without parentheses, for a sole argument.
FOLD_TEMPLATES = {
    **{fold: f"{fold}({{bare_items}})" for fold in ("len", "sum", "max", "min", "any", "all")},
    **{subscript: f"{{items}}{subscript}" for subscript in ("[0]", "[1]", "[-1]", "[-2]")},
    "xor": "reduce(xor, {items}, 0)",
    "or_all": "reduce(or_, {items}, 0)",
    "and_all": "reduce(and_, {items})",
    "mex": "mex({items})",
    "gcd": "gcd(*{items})",
    "max_or_0": "max({items}, default=0)",
    "min_or_0": "min({items}, default=0)",
    "alternating": "sum({items}[::2]) - sum({items}[1::2])",
    "index_of_min": "{items}.index(min({items}))",
    "index_of_max": "{items}.index(max({items}))",
    "count_of_min": "{items}.count(min({items}))",
    "count_of_max": "{items}.count(max({items}))",
    "first_index": (
        "next(({i} for {i}, {x} in enumerate({sequence}) if {mapper}), len({sequence}))"
    ),
    "xor_of_indices": "reduce(xor, ({i} for {i}, {x} in enumerate({sequence}) if {mapper}), 0)",
    "xor_of_places": "reduce(xor, ({i} for {i}, {x} in enumerate({sequence}, 1) if {mapper}), 0)",
}
# Maps a helper function's signature to its body. A caller must precede the helpers that it calls.
# The text, comments included, is part of `Formula.source`, on which equality and hashing depend.
HELPER_BODIES = {
    "is_fibonacci(n)": "return is_square(5 * n * n + 4) or is_square(5 * n * n - 4)",
    "is_square(n)": "return n >= 0 and isqrt(n) ** 2 == n",
    "golden(n)": "# The floor of n times the golden ratio.\nreturn (n + isqrt(5 * n * n)) // 2",
    "twos(n)": "# How often 2 divides n.\nreturn (n & -n).bit_length() - 1",
    "odd_part(n)": "return n and n // (n & -n)",
    "digit_sum(n)": "return sum(map(int, str(abs(n))))",
    "factors(n)": """# How many primes multiply to n.
count, p = 0, 2
while p * p <= n:
    if n % p:
        p += 1
    else:
        count, n = count + 1, n // p
return count + (n > 1)""",
    "gaps(a)": "return [x - before for before, x in zip([0, *a], a)]",
    "mex(a)": "return min(set(range(len(a) + 1)) - set(a))",
    "run_lengths(a)": "return [len(list(run)) for _, run in groupby(a)]",
    "lengths_of_runs_of(x, a)": "return [len(list(run)) for y, run in groupby(a) if y == x]",
}
IMPORT_MODULES = {
    "Counter": "collections",
    "reduce": "functools",
    "accumulate": "itertools",
    "groupby": "itertools",
    "gcd": "math",
    "isqrt": "math",
    "and_": "operator",
    "or_": "operator",
    "xor": "operator",
}
# A formula with these operators often has a more readable arithmetic equivalent.
OPAQUE_OPERATORS = (
    *("^", "&", "|", "bit_length", "bit_count", "twos", "odd_part", "is_power_of_2"),
    *("xor", "or_all", "and_all", "prefix_xors", "xor_of_indices", "xor_of_places"),
    *("common", "gcd"),
)
NON_ARITHMETIC_OPERATORS = (
    *OPAQUE_OPERATORS,
    "isqrt",
    "golden",
    "factors",
    "digit_sum",
    "is_square",
    "is_fibonacci",
)
