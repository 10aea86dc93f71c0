"""Case isolation: a mutation by one function is not visible to another, or to the caller."""

import random
from collections import defaultdict
from dataclasses import dataclass

import pytest

from lastmove import CheckError, Game, Problem, check

pytestmark = pytest.mark.usefixtures("isolated_tempdir")


@pytest.mark.parametrize("case", [[3, 1, 2], [[3], [1]], (1, [3, 1]), {"a": [1]}])
def test_problem_case_is_unchanged_by_mutating_functions(case, tmp_path):
    original_repr, received_reprs = repr(case), []

    def clear_case(argument):
        received_reprs.append(repr(argument))
        for container in [
            *(argument.values() if isinstance(argument, dict) else argument),
            argument,
        ]:
            if hasattr(container, "clear"):
                container.clear()
        return "Alice"

    problem = Problem(clear_case, [case], write=clear_case)
    assert check(clear_case, problem) == check(clear_case, problem) == problem.export(tmp_path) == 1
    assert {*received_reprs, repr(case)} == {original_repr}


class Heap:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return (self.items.pop(0) for _ in range(len(self.items)))


@pytest.mark.parametrize("make_case", [Heap, iter, lambda items: (n for n in items)])
def test_object_or_iterator_case_is_copied_per_call(make_case, tmp_path):
    problem = Problem(lambda a: sum(a) == 3, [make_case([1, 2])], write=lambda a: [list(a)])
    problem.export(tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == ["Alice\n", "1\n1 2\n"]
    assert check(lambda a: sum(a) == 3, problem) == 1


class Node:
    def __init__(self, number):
        self.number = number
        self.stones = [1] * number


class SlottedNode:
    __slots__ = ("is_seen", "number", "stones")
    __init__ = Node.__init__


class IdentityEqualNode(Node):
    def __eq__(self, other):
        return self is other

    def __hash__(self):
        return 0


@dataclass(frozen=True)
class NodeWrapper:
    node: object
    extra_fields: tuple = ()


@pytest.mark.parametrize("node_class", [Node, SlottedNode, IdentityEqualNode])
@pytest.mark.parametrize("wrap", [lambda node: node, lambda node: (node, [7]), NodeWrapper])
@pytest.mark.parametrize("is_game", [False, True])
def test_identity_compared_case_keeps_identity_and_contents(node_class, wrap, is_game, tmp_path):
    nodes = list(map(node_class, range(4)))
    edges = defaultdict(list, {nodes[i]: [nodes[i - 1]] for i in (1, 2, 3)})

    def unwrap_node(case):
        return case[0] if type(case) is tuple else getattr(case, "node", case)

    def solve_and_clear_stones(case):
        node = unwrap_node(case)
        assert not hasattr(node, "is_seen")
        node.is_seen = True
        stone_count = len(node.stones)
        node.stones.clear()
        return node in nodes and stone_count % 2 == 1

    game = Game(lambda case: edges[unwrap_node(case)]) if is_game else solve_and_clear_stones
    problem = Problem(game, map(wrap, nodes), write=lambda case: [unwrap_node(case).number])
    assert check(solve_and_clear_stones, problem) == check(solve_and_clear_stones, problem) == 4
    problem.export(tmp_path)
    assert "".join(path.read_text() for path in sorted(tmp_path.glob("*.ans"))).split() == [
        "Bob",
        "Alice",
        "Bob",
        "Alice",
    ]
    assert [len(node.stones) for node in nodes] == [0, 1, 2, 3]


def test_sentinel_keeps_identity_when_sibling_list_is_mutated():
    sentinel = object()
    problem = Problem(lambda marker, a: marker is sentinel and a.pop() == 1, [(sentinel, [1])])
    assert check(lambda marker, a: marker is sentinel and a.pop() == 1, problem) == 1
    assert check(lambda case: True, problem) == 1


def export_answers_by_input(problem, output_directory):
    problem.export(output_directory)
    return {
        path.read_text(): path.with_suffix(".ans").read_text()
        for path in output_directory.glob("*.in")
    }


def test_position_is_solved_before_case_is_restored(tmp_path):
    def make_position(node):
        node.edges = {1: [0], 0: []}
        return Game(lambda n: node.edges[n])(node.number)

    problem = Problem(make_position, [Node(1)], write=lambda node: [node.number], counted=False)
    assert export_answers_by_input(problem, tmp_path) == {"1\n": "Alice\n"}
    with pytest.raises(CheckError, match=r"(?s)expected: Alice.*why: +Alice wins.*move\s+to\s+0"):
        check(lambda node: False, problem)


def make_shared_list_problem(game, make_case, is_generated):
    """Return a problem whose cases `make_case` builds from one list, refilled per case."""
    items = []

    def generate_case(rng, size):
        items[:] = [size]
        return make_case(items)

    cases = {"cases": (generate_case(None, size) for size in (1, 2, 3))}
    cases = {"generate": generate_case, "max_size": 3} if is_generated else cases
    return Problem(game, write=lambda heap: heap.items, max_cases=3, **cases)


ODD_HEAP_GAMES = [
    lambda heap: sum(heap) % 2 == 1,
    Game(lambda heap: [Heap([n - 1]) for n in heap.items if n]),
]


@pytest.mark.parametrize("game", ODD_HEAP_GAMES)
@pytest.mark.parametrize("is_generated", [False, True])
def test_case_is_snapshotted_before_shared_list_is_refilled(game, is_generated, tmp_path):
    problem = make_shared_list_problem(game, Heap, is_generated)
    pairs = {
        pair
        for text, answers in export_answers_by_input(problem, tmp_path).items()
        for pair in zip(text.split()[1:], answers.split(), strict=True)
    }
    assert pairs == {("1", "Alice"), ("2", "Bob"), ("3", "Alice")}
    assert check(ODD_HEAP_GAMES[0], problem) > 2


@pytest.mark.parametrize("game", ODD_HEAP_GAMES)
@pytest.mark.parametrize("is_generated", [False, True])
def test_object_mutated_between_cases_raises_value_error(game, is_generated, tmp_path):
    shared_heap = Heap([])

    def update_shared_heap(items):
        shared_heap.items = items
        return shared_heap

    with pytest.raises(ValueError, match="two cases hold one Heap, which was changed between"):
        make_shared_list_problem(game, update_shared_heap, is_generated).export(tmp_path)


def test_random_state_in_case_is_restored_per_call():
    def draw_number(heap):
        return heap.items.randrange(10**9)

    assert check(draw_number, Problem(draw_number, [Heap(random.Random(0))], answers=None)) == 1


def test_game_receives_original_case_object():
    case = NodeWrapper(1, (2, 3))
    queried_states = []
    check(lambda _: False, Problem(Game(lambda state: queried_states.append(state) or []), [case]))
    assert queried_states[0] is case


def test_uncopyable_and_unrestorable_case_raises_type_error():
    class Row(list):
        __hash__ = object.__hash__

    with pytest.raises(TypeError, match="holds a Row that is compared by identity"):
        check(bool, Problem(bool, [Row([1])]))
    with pytest.raises(TypeError, match=r"cannot be copied for each function: .*generator"):
        check(bool, Problem(bool, [Heap(n for n in [1])]))


@pytest.mark.parametrize("node_class", [Node, SlottedNode])
def test_check_restores_case_attributes_after_mutation(node_class):
    node = node_class(2)
    stones = node.stones

    def mutate_node(node):
        node.is_seen = True
        del node.number
        return node.stones.pop() == 1

    assert check(mutate_node, Problem(mutate_node, [node])) == 1
    assert (node.number, node.stones, hasattr(node, "is_seen")) == (2, [1, 1], False)
    assert node.stones is stones
