"""Serializes a condition to SMT-LIB, over unbounded integers or over bit vectors."""

from collections.abc import Sequence

from lastmove._proof.smt.terms import BIT_VECTOR_BOUND, Term, TermNode, iter_subterms

# Wide enough to add two numbers of magnitude below BIT_VECTOR_BOUND without overflow.
_BIT_WIDTH = BIT_VECTOR_BOUND.bit_length() + 1
_LOGICAL_OPERATORS = {"==": "=", "if": "ite", **{op: op for op in ("and", "or", "not", "xor")}}
_BIT_VECTOR_OPERATORS = {
    "+": "bvadd",
    "-": "bvsub",
    "*": "bvmul",
    "%": "bvsmod",  # The remainder has the sign of the divisor, as in Python.
    "<": "bvslt",
    "<=": "bvsle",
    "&": "bvand",
    "|": "bvor",
    "^": "bvxor",
}


class IntegerSerializer:
    """If `is_exact` is False, a general division is an uninterpreted function."""

    sort = "Int"

    def __init__(self, is_exact: bool = True) -> None:
        self._is_exact = is_exact

    def format_script(self, condition: Term, variables: Sequence[TermNode]) -> str:
        """Return a script that asserts `condition`. It names `variables` x0, x1 and so on."""
        names = {variable: f"x{index}" for index, variable in enumerate(variables)}
        declarations = [f"(declare-const {name} {self.sort})" for name in names.values()]
        used_ops = {node.op for node in iter_subterms(condition)}
        functions = [text for op, text in self._define_functions().items() if op in used_ops]
        assertion = f"(assert {self._format_term(condition, names)})"
        return "".join([*declarations, *functions, assertion])

    def _format_term(self, root: Term, variable_names: dict[TermNode, str]) -> str:
        """Format `root` with one nested `let` per subterm, so that none is written twice."""
        names = variable_names.copy()

        def format_operand(term: Term) -> str:
            if type(term) is TermNode:
                return names[term]
            return str(term).lower() if type(term) is bool else self._format_number(term)

        let_bindings = []
        for node in iter_subterms(root, opaque_op="exists"):
            if node in names:
                continue
            if node.op == "exists":
                body, *bound_variables = node.operands
                declarations = "".join(
                    f"({names[variable]} {self.sort})" for variable in bound_variables
                )
                value = f"(exists ({declarations}) {self._format_term(body, variable_names)})"
            elif node.op in _LOGICAL_OPERATORS:
                operands = " ".join(map(format_operand, node.operands))
                value = f"({_LOGICAL_OPERATORS[node.op]} {operands})"
            else:
                value = self._format_arithmetic(node, *map(format_operand, node.operands))
            names[node] = f"t{len(names)}"
            let_bindings.append(f"(let (({names[node]} {value})) ")
        return "".join([*let_bindings, format_operand(root), ")" * len(let_bindings)])

    def _format_number(self, number: int) -> str:
        return str(number) if number >= 0 else f"(- {-number})"

    def _format_arithmetic(self, node: TermNode, left: str, right: str = "") -> str:
        op = {"%": "mod", "//": "div"}.get(node.op, node.op)
        if is_general_division(node):
            return f"(python_{op} {left} {right})"
        return f"({op} {left} {right})"

    def _define_functions(self) -> dict[str, str]:
        """Return the SMT-LIB helper function of each operator that needs one."""
        if not self._is_exact:
            declare = "(declare-fun python_{} (Int Int) Int)".format
            return {"%": declare("mod"), "//": declare("div")}
        # SMT-LIB's `mod` and `div` agree with Python's only for a positive divisor.
        define = "(define-fun python_{0} ((a Int) (b Int)) Int (ite (> b 0) ({0} a b) {1}))".format
        return {
            "%": define("mod", "(- (mod (- a) (- b)))"),
            "//": define("div", "(div (- a) (- b))"),
        }


class BitVectorSerializer(IntegerSerializer):
    sort = f"(_ BitVec {_BIT_WIDTH})"

    def _format_number(self, number: int) -> str:
        return f"(_ bv{number % 2**_BIT_WIDTH} {_BIT_WIDTH})"

    def _format_arithmetic(self, node: TermNode, left: str, right: str = "") -> str:
        divisor = node.operands[-1]
        divides_by_constant = node.op in ("%", "//") and not is_general_division(node)
        divides_by_power_of_two = divides_by_constant and divisor.bit_count() == 1
        if divides_by_power_of_two and node.op == "%":
            return f"(bvand {left} {self._format_number(divisor - 1)})"
        if divides_by_power_of_two:
            return f"(bvashr {left} {self._format_number(divisor.bit_length() - 1)})"
        if node.op == "//":
            return f"(bvsdiv (bvsub {left} (bvsmod {left} {right})) {right})"
        return f"({_BIT_VECTOR_OPERATORS.get(node.op, node.op)} {left} {right})"

    def _define_functions(self) -> dict[str, str]:
        bits = range(_BIT_WIDTH - 1)
        extend = f"(_ sign_extend {_BIT_WIDTH})"
        bound = f"({extend} {self._format_number(BIT_VECTOR_BOUND)})"
        return {
            "bit_length": self._define_counting_function(
                "bit_length", [f"(bvsge size {self._format_number(2**bit)})" for bit in bits]
            ),
            "bit_count": self._define_counting_function(
                "bit_count", [f"(= ((_ extract {bit} {bit}) size) #b1)" for bit in bits]
            ),
            "is_huge_product": (
                f"(define-fun is_huge_product ((a {self.sort}) (b {self.sort})) Bool "
                f"(let ((p (bvmul ({extend} a) ({extend} b)))) "
                f"(or (bvsge p {bound}) (bvsle p (bvneg {bound})))))"
            ),
        }

    def _define_counting_function(self, name: str, predicates: list[str]) -> str:
        """Define `name(a)` as the number of true `predicates`, in which `size` is `abs(a)`."""
        indicators = " ".join(f"(ite {predicate} #x01 #x00)" for predicate in predicates)
        return (
            f"(define-fun {name} ((a {self.sort})) {self.sort} "
            f"(let ((size (ite (bvslt a {self._format_number(0)}) (bvneg a) a))) "
            f"((_ zero_extend {_BIT_WIDTH - 8}) (bvadd {indicators}))))"
        )


def is_general_division(node: TermNode) -> bool:
    """Whether `node` is a `//` or `%` whose divisor is not a positive constant."""
    if node.op not in ("%", "//"):
        return False
    return type(node.operands[1]) is TermNode or node.operands[1] <= 0
