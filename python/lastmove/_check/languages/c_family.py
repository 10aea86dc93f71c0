"""Approximate, regex-based parsing and editing of languages with C-like syntax."""

import re

from lastmove._check.languages.base import EntryPoint, Language

_SCOPE_PATTERN = r"\b(?:class|struct|enum|interface|namespace|impl|mod)\s+(?P<scope>\w+)[^;(){}]*\{"
_CONTROL_KEYWORDS = ("if", "while", "switch", "catch", "for")
# Type arguments and braced defaults, whose commas do not separate parameters.
_NESTED_LIST_PATTERN = r"<[^<>]*>|\{[^{}]*\}"


class CFamilyLanguage(Language):
    function_pattern: str
    """Matches a function's header, with the groups `name` and `parameters`."""
    requires_main = True
    comment_or_string_pattern = (
        r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]*|[^'\\\n])'"""
    )

    def mask_non_code(self, source: str) -> str:
        """Replace comments and string literals with spaces, preserving offsets and newlines."""
        return re.sub(self.comment_or_string_pattern, _mask_match, source, flags=re.S)

    def has_main(self, source: str) -> bool:
        if not self.requires_main:
            return True
        return bool(re.search(r"\bmain\s*\(", self.mask_non_code(source)))

    def find_entry_points(self, source: str) -> list[EntryPoint]:
        return self.find_functions(source, self.function_pattern)

    def find_functions(self, source: str, pattern: str) -> list[EntryPoint]:
        """Return the functions that match `pattern` and are not nested in another function."""
        code = self.mask_non_code(source)
        functions = []
        scopes: list[str] = []  # The name of each open block, or "" if it is not a named scope.
        for match in re.finditer(rf"{_SCOPE_PATTERN}|{pattern}|[{{}}]", code):
            name = match["name"]
            if name and all(scopes) and name not in _CONTROL_KEYWORDS:
                line_number = code.count("\n", 0, match.start("name")) + 1
                parameter_list = re.sub(_NESTED_LIST_PATTERN, "", match["parameters"])
                parameters = tuple(filter(str.strip, parameter_list.split(",")))
                required = [
                    parameter for parameter in parameters if not re.search(r"=|\bself\b", parameter)
                ]
                functions.append(
                    EntryPoint(name, tuple(scopes), line_number, len(required), parameters)
                )
            if match[0].endswith("{"):
                scopes.append(match["scope"] or "")
            elif match[0] == "}":
                del scopes[-1:]
        return functions

    def replace_in_code(
        self, source: str, pattern: str, replacement: str = "", *, keep_last: bool = False
    ) -> str:
        """Replace matches of `pattern` outside comments and strings, preserving line numbers.

        `{}` in `replacement` becomes a different number for each match.
        """
        matches = list(re.finditer(pattern, self.mask_non_code(source), re.M))
        if keep_last:
            matches = matches[:-1]
        for index, match in enumerate(reversed(matches)):
            new_text = replacement.format(index) + "\n" * match[0].count("\n")
            source = source[: match.start()] + new_text + source[match.end() :]
        return source

    def rename_duplicates(self, source: str, entry_point: EntryPoint) -> str:
        """Rename all but the last definition of `entry_point`, or of its class if it has one."""
        if entry_point.enclosing_scopes:
            name = entry_point.enclosing_scopes[-1]
            pattern = rf"(?<=\bclass ){name}(?=\s*\{{)"
        else:
            name = entry_point.name
            pattern = rf"(?<=\w )\b{name}(?=\s*\([^()]*\)\s*\{{)"
        return self.replace_in_code(source, pattern, f"{name}_{{}}", keep_last=True)


def _mask_match(match: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", match[0])
