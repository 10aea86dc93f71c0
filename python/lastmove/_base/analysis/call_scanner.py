"""Extracts from bytecode which variables a function iterates over, passes on and assigns."""

import dis
import functools
import re
from types import CodeType
from typing import Any, NamedTuple


class Operand(NamedTuple):
    """`kind` is "global", "local", "constant", "attribute", "item" or "call"."""

    kind: str
    key: Any
    base: Any = None


class Call(NamedTuple):
    """An operand is None if it is unknown. The last `arguments` are passed by `keywords`."""

    callee: Operand | None
    arguments: list[Operand | None]
    keywords: tuple[str, ...] = ()


ITERATE = Operand("constant", list)
"""The callee that represents a loop, a membership test or an unpacking."""

_NULL = Operand("null", None)
_ITERATING_OPCODE = re.compile("GET_(YIELD_FROM_)?ITER|CONTAINS_OP|LIST_EXTEND|SET_UPDATE|UNPACK_")
_OPCODE_WITHOUT_RESULT = re.compile("POP_|JUMP|NOP|NOT_TAKEN|EXTENDED_ARG|STORE_")
_LOCAL_ACCESS = re.compile("(LOAD|STORE)_(?:FAST|DEREF)")


@functools.lru_cache(1024)
def scan_code(code: CodeType) -> tuple[list[Call], list[Operand]]:
    """Returns the calls and the assignment targets of `code` and of its inner functions."""
    scanner = _Scanner()
    scanner.scan(code, {})
    return scanner.calls, scanner.targets


class _Scanner:
    """Simulates the operand stack in one pass, with an `Operand` or None in each slot."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.targets: list[Operand] = []
        self._keywords: tuple[str, ...] = ()

    def scan(self, code: CodeType, aliases: dict[str, Any]) -> None:
        stack: list[Any] = []
        stack_at_offset: dict[int, list[Any]] = {}
        for instruction in dis.get_instructions(code):
            stack = stack_at_offset.pop(instruction.offset, stack)
            # An exception handler starts with slots that no instruction has pushed.
            stack[:0] = [None] * (code.co_stacksize + 2 - len(stack))
            if instruction.opcode in dis.hasjrel:
                effect = dis.stack_effect(instruction.opcode, instruction.arg, jump=True)
                stack_at_offset[instruction.argval] = [*stack, None][: len(stack) + effect]
            if instruction.opname == "KW_NAMES":
                self._keywords = code.co_consts[instruction.arg or 0]
            elif accesses := _LOCAL_ACCESS.findall(instruction.opname):
                names = instruction.argval if len(accesses) > 1 else [instruction.argval]
                for access, name in zip(accesses, names, strict=True):
                    if access == "LOAD":
                        stack.append(aliases.get(name, Operand("local", name)))
                        continue
                    aliases[name] = stack.pop()
                    if name in code.co_freevars:
                        self.targets.append(Operand("local", name))
            elif instruction.opname != "PRECALL":
                self._execute(instruction, stack)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.scan(
                    constant, aliases | dict.fromkeys(constant.co_varnames + constant.co_cellvars)
                )

    def _execute(self, instruction: dis.Instruction, stack: list[Any]) -> None:
        opname = "BINARY_SUBSCR" if instruction.argrepr == "[]" else instruction.opname
        effect = dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
        if _ITERATING_OPCODE.match(opname):
            self.calls.append(Call(ITERATE, [stack[-1]]))
            stack[-1] = None
        match opname:
            case "LOAD_GLOBAL":
                stack += [_NULL] * (effect - 1) + [Operand("global", instruction.argval)]
            case "LOAD_ATTR" | "LOAD_METHOD":
                stack[-1:] = [_NULL] * effect + [
                    Operand("attribute", instruction.argval, stack[-1])
                ]
            case "LOAD_CONST" | "LOAD_SMALL_INT":
                is_comprehension = ".0" in getattr(instruction.argval, "co_varnames", ())
                stack.append(
                    ITERATE if is_comprehension else Operand("constant", instruction.argval)
                )
            case "PUSH_NULL":
                stack.append(_NULL)
            case "BINARY_SUBSCR":
                stack[-2:] = [Operand("item", stack[-1], stack[-2])]
            case "BUILD_SLICE":
                stack[effect - 1 :] = [Operand("constant", slice(None))]
            case "MAKE_FUNCTION" | "SET_FUNCTION_ATTRIBUTE":
                stack[effect - 1 :] = [stack[-1]]
            case "COPY":
                stack.append(stack[-instruction.argval])
            case "SWAP":
                stack[-1], stack[-instruction.argval] = stack[-instruction.argval], stack[-1]
            case "CALL" | "CALL_KW":
                if opname == "CALL_KW":
                    self._keywords = stack.pop().key
                self._record_call(stack, instruction.argval + 2)
            case "CALL_FUNCTION_EX":
                self._record_call(stack, 1 - effect)
                call = self.calls.pop()
                self.calls += [Call(call.callee, []), Call(ITERATE, call.arguments[:1])]
            case _:
                if opname == "STORE_GLOBAL":
                    self.targets.append(Operand("global", instruction.argval))
                elif opname == "STORE_ATTR":
                    self.targets.append(Operand("attribute", instruction.argval, stack[-1]))
                elif opname == "STORE_SUBSCR":
                    self.targets.append(Operand("item", None, stack[-2]))
                stack += [None] * effect
                del stack[len(stack) + min(effect, 0) :]
                if not _OPCODE_WITHOUT_RESULT.match(opname):
                    stack[-1] = None

    def _record_call(self, stack: list[Any], slot_count: int) -> None:
        callee, *arguments = [slot for slot in stack[-slot_count:] if slot is not _NULL] or [None]
        if callee == Operand("global", "next") and arguments and self.calls:
            # As in next(iter(x)): the inner call is lazy, and `next` is the reader.
            is_wrapper = arguments[0] == Operand("call", len(self.calls))
            if is_wrapper and self.calls[-1].callee is not ITERATE:
                self.calls[-1] = Call(self.calls[-1].callee, [])
        self.calls.append(Call(callee, arguments, self._keywords))
        self._keywords = ()
        stack[-slot_count:] = [Operand("call", len(self.calls))]
