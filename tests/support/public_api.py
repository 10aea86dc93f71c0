"""Enumeration of the public API."""

from collections.abc import Mapping


def collect_public_names():
    """Map each public name, including methods of classes and positions, to its object."""
    import lastmove
    from lastmove import Divisor, Game, Octal, batch, reference

    positions = [Game(range)(1), Octal("0.77")(1), Divisor(1) + Divisor(1)]
    objects_by_name = {"lastmove": lastmove, "batch": batch}
    classes = list(map(type, positions))
    for module in (lastmove, batch, reference):
        for name in set(module.__all__) - {"Player"}:
            value = objects_by_name[f"{module.__name__}.{name}"] = getattr(module, name)
            if isinstance(value, type) and not issubclass(value, Exception):
                classes.append(value)
    for cls in classes:
        names = {name for name in dir(cls) if name[0] != "_" or name == "__call__"}
        for name in names - set(dir(Mapping)) - set(getattr(cls, "__dataclass_fields__", ())):
            objects_by_name[f"{cls.__name__}.{name}"] = getattr(cls, name)
    return objects_by_name
