"""Text extraction from the outputs of notebook cells."""


def join_output_text(outputs):
    return "".join(output.get("text") or output.data["text/plain"] for output in outputs)
