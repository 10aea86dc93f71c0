"""Identifiers that are passed between Python and `_core` as strings."""

import pytest

from lastmove import Game, _core
from lastmove._base.analysis import dependencies


def test_resolve_callbacks_returns_only_callables():
    callbacks = _core.resolve_callbacks()
    assert callbacks
    assert all(map(callable, callbacks))


def test_heap_table_rejects_unknown_kind():
    with pytest.raises(ValueError, match='kind is "winer"'):
        _core.HeapTable(_core.HeapRules.from_subtraction_set([1]), "winer", 100)


def test_batch_query_rejects_unknown_value():
    with pytest.raises(ValueError, match='value is "winer"'):
        Game(range)._solver.evaluate_batch("winer", [1], [])


def test_type_descriptor_rejects_unknown_equality(monkeypatch):
    monkeypatch.setattr(
        dependencies.DependencyAnalyzer, "describe_type", lambda *_: ([], "nevr", False, False)
    )
    data = object()
    with pytest.raises(ValueError, match='equality is "nevr"'):
        Game(lambda n: [] if data else [0])(1).winner()


def test_type_descriptor_rejects_unknown_accessor(monkeypatch):
    descriptor = (["dikt"], "never", False, False)
    monkeypatch.setattr(dependencies.DependencyAnalyzer, "describe_type", lambda *_: descriptor)
    data = object()
    with pytest.raises(ValueError, match=r'accessor is "dikt", but it must be one of .*"dict"'):
        Game(lambda n: [] if data else [0])(1).winner()


def test_unwrapped_method_has_no_traceback_wrapper():
    assert not hasattr(Game.__call__, "__wrapped__")
    assert hasattr(Game.__init__, "__wrapped__")
