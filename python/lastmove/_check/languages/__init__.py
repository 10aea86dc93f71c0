"""How source files are built and run. To add a language, add a module and list it here."""

from lastmove._check.languages import c, cpp, java, javascript, python, rust
from lastmove._check.languages.base import Language

LANGUAGES: list[Language] = [
    python.Python(),
    c.C(),
    cpp.Cpp(),
    java.Java(),
    javascript.JavaScript(),
    rust.Rust(),
]
