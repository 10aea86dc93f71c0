"""Execution of notebooks in a real kernel."""

from importlib import import_module


def execute_notebook(notebook, **settings):
    """Execute `notebook` in a real kernel, and return the final outputs of its cells."""
    import_module("nbclient").NotebookClient(notebook, timeout=120, **settings).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def run_cells(*cell_sources, **settings):
    v4 = import_module("nbformat").v4
    return execute_notebook(
        v4.new_notebook(cells=list(map(v4.new_code_cell, cell_sources))), **settings
    )
