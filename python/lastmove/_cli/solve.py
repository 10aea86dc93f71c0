"""`lastmove GAME [FILE]`: feeds contest input to the Rust `ContestReader`, and prints answers."""

from lastmove._cli.streams import CommandError, wait_until_ready, write_stdout_bytes
from lastmove._core import ContestReader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from io import FileIO

# Small enough to stay in the CPU cache between the read and the parse.
_CHUNK_BYTES = 120 * 1024


def run_solve_command(game_name: str, path: str) -> int:
    is_stdin = path == "-"
    source_name = "standard input" if is_stdin else path
    try:
        with open(0 if is_stdin else path, "rb", buffering=0, closefd=not is_stdin) as source:
            error_message = _stream_answers(ContestReader(game_name), source)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot read {source_name}: {error.strerror}") from error
    if error_message:
        raise CommandError(error_message if is_stdin else f"{path}: {error_message}")
    return 0


def _stream_answers(reader: ContestReader, source: "FileIO") -> str | None:
    """Print each answer as soon as it is known, and return the error message for invalid input."""
    is_interactive = source.isatty()
    for chunk in _transcode_to_utf8(_read_chunks(source)):
        answers, error_message = reader.feed(chunk)
        write_stdout_bytes(answers)
        if error_message or (is_interactive and reader.is_complete()):
            return error_message
    answers, error_message = reader.feed(b"")
    write_stdout_bytes(answers)
    return error_message


def _read_chunks(source: "FileIO") -> "Iterator[bytes]":
    while (chunk := source.read(_CHUNK_BYTES)) != b"":
        if chunk is None:  # `source` is non-blocking, and has no data yet.
            wait_until_ready(source.fileno(), for_writing=False)
        else:
            yield chunk


def _transcode_to_utf8(chunks: "Iterator[bytes]") -> "Iterator[bytes]":
    """Detect the encoding of `chunks`, and yield non-empty chunks in UTF-8.

    UTF-8 input is not validated here: `ContestReader` does that, and reports the line number.
    """
    head = b""
    for chunk in chunks:
        head += chunk
        # No UTF-16 or UTF-32 byte order mark and no NUL byte: it is UTF-8, so skip the imports.
        if len(head) >= 2 and head[0] < 0xFE and all(head[:2]):
            yield head
            yield from chunks
            return
        if len(head) >= 4:
            break
    from codecs import iterdecode
    from itertools import chain
    from json import detect_encoding

    for text in iterdecode(chain([head], chunks), detect_encoding(head), "replace"):
        # 0xFF is invalid in UTF-8, so `ContestReader` reports each decoding error.
        yield text.encode().replace("\ufffd".encode(), b"\xff")
