"""Print the licences of all linked crates: python .ci/licenses.py > docs/licenses.txt"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
# These allow redistribution with the one file that `read_license_text` selects. Review any other.
ALLOWED_LICENSES = {"MIT", "Apache-2.0", "Zlib"}


def run_cargo(command: str) -> str:
    arguments = ["cargo", *command.split(), "--locked", "--all-features"]
    return subprocess.check_output(arguments, cwd=ROOT, encoding="utf-8")


def make_mit_license_text(holders: str) -> str:
    """Return the MIT licence for `holders`, whose project has no licence file."""
    project_license = (ROOT / "LICENSE").read_text("utf-8")
    terms = project_license[project_license.index("Permission") :]
    return f"MIT License\n\nCopyright (c) {holders}\n\n{terms}"


def read_license_text(crate: dict) -> str:
    if not ALLOWED_LICENSES & set(crate["license"].split(" OR ")) or " AND " in crate["license"]:
        sys.exit(f"{crate['name']} has licence {crate['license']}, not in ALLOWED_LICENSES")
    for name in ("LICENSE-MIT", "LICENSE", "LICENSE.txt"):
        if (path := Path(crate["manifest_path"]).with_name(name)).exists():
            return path.read_text("utf-8")
    if crate["license"] != "MIT":
        sys.exit(f"{crate['name']} has no licence file")
    return make_mit_license_text(
        ", ".join(author.partition(" <")[0] for author in crate["authors"])
    )


def main() -> None:
    tree = run_cargo("tree --edges normal,no-proc-macro --target all --prefix none")
    linked_crates = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    crates_by_license = {
        make_mit_license_text("The Rust Project Contributors").strip(): [
            "The Rust standard library"
        ]
    }
    for crate in json.loads(run_cargo("metadata --format-version 1"))["packages"]:
        if (crate["name"], f"v{crate['version']}") in linked_crates:
            crates_by_license.setdefault(read_license_text(crate).strip(), []).append(crate["name"])
    sys.stdout.reconfigure(encoding="utf-8")
    print("lastmove's compiled module may hold code of these projects, under these licences.")
    for text, names in crates_by_license.items():
        print("", "=" * 80, *names, "=" * 80, "", text, sep="\n")


if __name__ == "__main__":
    main()
