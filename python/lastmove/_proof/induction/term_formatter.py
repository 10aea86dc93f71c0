"""Formats a symbolic state as a simplified Python expression."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lastmove._proof.claim import get_elements
from lastmove._proof.smt.terms import Term, TermNode, iter_subterms

_SUPPORTED_OPERATORS = ("+", "-", "*", "//", "%", "&", "|", "^")
_MAX_NODES = 30


def format_symbolic_state(state: Any, names: Mapping[TermNode, str]) -> str | None:
    """Return None if `state` has more than `_MAX_NODES` operations, or an unsupported one."""
    elements = get_elements(state)
    nodes = [node for node in iter_subterms(*elements) if node not in names]
    if len(nodes) > _MAX_NODES or any(node.op not in _SUPPORTED_OPERATORS for node in nodes):
        return None
    text = ", ".join(_format_sum(element, names) for element in elements)
    if not isinstance(state, tuple):
        return text
    return f"({text},)" if len(state) == 1 else f"({text})"


def _format_sum(term: Term, names: Mapping[TermNode, str]) -> str:
    """Format `term` with like addends combined, and with the constant last."""
    coefficients: Counter[Any] = Counter()
    _collect_coefficients(term, 1, coefficients)
    addends = [(atom, coefficient) for atom, coefficient in coefficients.items() if coefficient]
    addends.sort(key=lambda addend: (addend[0] is None, addend[1] < 0))
    is_single_atom = [coefficient for _, coefficient in addends] == [1]
    text = ""
    for atom, coefficient in addends:
        if atom is None:
            magnitude = str(abs(coefficient))
        else:
            magnitude = (
                _format_atom(atom, names) if is_single_atom else _format_operand(atom, names)
            )
            if abs(coefficient) != 1:
                magnitude = f"{abs(coefficient)} * {magnitude}"
        text += f" - {magnitude}" if coefficient < 0 else f" + {magnitude}"
    if text.startswith(" - "):
        return "-" + text.removeprefix(" - ")
    return text.removeprefix(" + ") or "0"


def _collect_coefficients(term: Term, multiplier: int, coefficients: Counter[Any]) -> None:
    """Add `multiplier * term` to the linear combination `coefficients`.

    Its keys are atoms: terms that are not sums or constant multiples. None keys the constant.
    """
    match term:
        case int():
            coefficients[None] += multiplier * term
        case TermNode("+" | "-" as op, (left, right)):
            _collect_coefficients(left, multiplier, coefficients)
            _collect_coefficients(right, multiplier if op == "+" else -multiplier, coefficients)
        case TermNode("*", (int(constant), operand)) | TermNode("*", (operand, int(constant))):
            _collect_coefficients(operand, multiplier * constant, coefficients)
        case _:
            coefficients[term] += multiplier


def _format_atom(node: TermNode, names: Mapping[TermNode, str]) -> str:
    if node in names:
        return names[node]
    operands: Sequence[Term] = node.operands
    if node.op == "^":  # Drop zeros, and operands that cancel in pairs.
        counts = Counter(_flatten_xor(node))
        operands = [operand for operand, count in counts.items() if operand != 0 and count % 2] or [
            0
        ]
    return f" {node.op} ".join(_format_operand(operand, names) for operand in operands)


def _flatten_xor(term: Term) -> Iterator[Term]:
    if type(term) is TermNode and term.op == "^":
        for operand in term.operands:
            yield from _flatten_xor(operand)
    else:
        yield term


def _format_operand(term: Term, names: Mapping[TermNode, str]) -> str:
    """Format `term`, in parentheses unless it is a name or a non-negative integer."""
    text = _format_sum(term, names)
    return text if text.isidentifier() or text.isdigit() else f"({text})"
