"""The suite's own warning filters ignore only a deprecation between two libraries."""

import warnings

import pytest


def define_function(module_name, statement):
    """Returns a function that runs `statement` in a frame of the installed module `module_name`."""
    namespace = {"__name__": module_name, "warn": warnings.warn}
    source = f"def function(*args): {statement}"
    exec(compile(source, f"site-packages/{module_name}.py", "exec"), namespace)
    return namespace["function"]


def call_through_modules(module_names, category, stacklevel):
    """Each module calls the next one, and the last one warns."""
    *caller_names, raiser_name = module_names
    callers = [define_function(name, "args[0](*args[1:])") for name in caller_names]
    raiser = define_function(raiser_name, f"warn('deprecated', {category.__name__}, {stacklevel})")
    first_function, *other_functions = *callers, raiser
    first_function(*other_functions)


@pytest.mark.parametrize("category", [DeprecationWarning, PendingDeprecationWarning, FutureWarning])
@pytest.mark.parametrize("stacklevel", [1, 2])
@pytest.mark.parametrize(
    "module_names", [["alpha", "beta"], ["lastmove", "alpha", "beta.lexers"], ["alpha", "ast"]]
)
def test_deprecation_between_libraries_is_ignored(module_names, stacklevel, category):
    call_through_modules(module_names, category, stacklevel)


@pytest.mark.parametrize("stacklevel", [1, 2, 3])
@pytest.mark.parametrize(
    "module_names",
    [
        ["lastmove"],
        ["alpha", "beta", "lastmove._base"],
        ["alpha", "beta", "lastmove._base", "numpy"],
        ["numpy"],
        ["numpy", "numpy._core"],
        ["contextlib", "numpy"],
    ],
)
def test_deprecation_raised_or_caused_by_project_code_is_error(module_names, stacklevel):
    with pytest.raises(DeprecationWarning):
        call_through_modules(module_names, DeprecationWarning, stacklevel)


@pytest.mark.parametrize("caller_names", [[], ["lastmove._base"]])
def test_deprecation_attributed_to_project_code_through_two_libraries_is_error(caller_names):
    with pytest.raises(DeprecationWarning):
        call_through_modules([*caller_names, "alpha", "beta"], DeprecationWarning, 3)


def test_deprecation_attributed_to_pytest_by_test_is_error():
    with pytest.raises(DeprecationWarning):
        warnings.warn("deprecated", DeprecationWarning, stacklevel=2)


def test_non_deprecation_warning_between_libraries_is_error():
    with pytest.raises(RuntimeWarning):
        call_through_modules(["alpha", "beta"], RuntimeWarning, 2)
