"""Builds C++ solutions."""

import re
from typing import ClassVar

from lastmove._check.languages.base import EntryPoint, try_command
from lastmove._check.languages.c import C
from lastmove._problems.argument_types import ArgumentType

# Draft names such as 2a, which older compilers also accept.
_NEW_STANDARDS = ("gnu++2c", "gnu++2b", "gnu++2a")
_OLD_STANDARDS = ("gnu++2a", "gnu++17", "gnu++14")
_HEADERS = """algorithm array bit bitset cassert cctype cfloat chrono climits cmath complex cstdint
cstdio cstdlib cstring ctime deque fstream functional iomanip iostream iterator limits list map
memory numbers numeric optional queue random ranges set span sstream stack string string_view tuple
unordered_map unordered_set utility variant vector"""
# libstdc++'s __gcd and __lg for libc++, whose own __gcd rejects signed integers.
_GNU_EXTENSIONS = """#ifdef _LIBCPP_VERSION
#define __gcd lastmove_gcd
namespace std {
template <class T> constexpr T __gcd(T a, T b) { return b ? __gcd<T>(b, a % b) : a; }
template <class T> constexpr T __lg(T n) { return 63 - __builtin_clzll(n); }
}
#endif
"""
_BITS_STDCXX_HEADER = "".join(
    [
        "#pragma once\n",
        *(
            f"#if __has_include(<{header}>)\n#include <{header}>\n#endif\n"
            for header in _HEADERS.split()
        ),
        _GNU_EXTENSIONS,
    ]
)
_DRIVER_HELPERS = """
template <class Items> Items lastmove_items() {
    Items lastmove_all((size_t) lastmove_read(), 0);
    for (auto &lastmove_item : lastmove_all) lastmove_item = lastmove_read();
    return lastmove_all;
}
struct LastmoveList {
    std::vector<lastmove_integer> lastmove_all = lastmove_items<std::vector<lastmove_integer>>();
    template <class Item> operator std::vector<Item> &() {
        static std::list<std::vector<Item>> lastmove_storage;
        lastmove_storage.emplace_back(std::begin(lastmove_all), std::end(lastmove_all));
        return lastmove_storage.back();
    }
};
template <class Answer> void lastmove_write(const Answer &lastmove_answer) {
    std::ostringstream lastmove_text;
    lastmove_text << std::boolalpha << std::setprecision(21) << lastmove_answer;
    fputs(lastmove_text.str().c_str(), lastmove_answers);
}
void lastmove_write(lastmove_integer lastmove_answer) { lastmove_number(lastmove_answer); }
"""


class Cpp(C):
    name = "C++"
    suffixes = (".cpp", ".cc", ".cxx", ".c++", ".C")
    _compilers = ("c++", "g++", "clang++")
    _driver_helpers = _DRIVER_HELPERS
    _prelude = "#include <bits/stdc++.h>\nusing namespace std;\n"
    # macOS does not have this header.
    _fallback_headers: ClassVar[dict[str, str]] = {"bits/stdc++.h": _BITS_STDCXX_HEADER}

    def _list_standards(self, compiler: str) -> list[str]:
        supported = [
            standard
            for standard in (*_NEW_STANDARDS, *_OLD_STANDARDS)
            if try_command(compiler, f"-std={standard}", "-E", "-xc++", "-") is not None
        ]
        # If none is supported, try the oldest, so that the compiler's own error is reported.
        return list(dict.fromkeys(supported)) or [_OLD_STANDARDS[-1]]

    def _declare_sequence(
        self, variable: str, argument_type: ArgumentType, parameter: str
    ) -> tuple[str, list[str]]:
        if argument_type is ArgumentType.STRING:
            return f"auto {variable} = lastmove_items<std::string>();", [variable]
        return f"LastmoveList {variable};", [variable]

    def _format_callee(self, source: str, entry_point: EntryPoint) -> str:
        code = self.mask_non_code(source)
        name = entry_point.name
        scope = "::".join(entry_point.enclosing_scopes)
        if out_of_class_definition := re.search(rf"(\w+)::{name}\s*\([^()]*\)[\w\s]*\{{", code):
            scope = out_of_class_definition[1]
        elif not scope or re.search(rf"namespace\s+{entry_point.enclosing_scopes[-1]}\b", code):
            return f"{scope}::{name}"
        return f"std::make_unique<{scope}>()->{name}"
