import nbformat
import pytest
from nbformat import v4
from source_builders import read, refusal, titled


@pytest.mark.parametrize("name", ["analysis.ipynb", "-"])
def test_cells_and_text_outputs(name):
    outputs = [
        v4.new_output("stream", text="10%\r\x1b[32mdone\x1b[0m\n"),
        v4.new_output("display_data", {"image/png": "AAAA", "text/plain": "<Figure>"}),
        v4.new_output("error", ename="ValueError", evalue="no boats", traceback=["long"]),
    ]
    cells = [
        v4.new_markdown_cell("# Catch\n\nBy *town*\nand year."),
        v4.new_code_cell("if a < b:\n    plot()", outputs=outputs),
    ]
    document = read(nbformat.writes(v4.new_notebook(cells=cells)).encode(), name)
    assert document.text == "Catch\n\nBy town and year.\n\nif a < b:\n    plot()\n\ndone\n\nValueError: no boats"
    assert titled(document) == [("Catch", "Catch")]


def test_damaged_notebooks():
    assert "damaged" in refusal(b'{"cells": [', "a.ipynb")
    assert refusal(b"[" * 100_000, "a.ipynb") == "nested too deeply"
