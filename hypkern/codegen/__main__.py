"""`python -m hypkern.codegen` rewrites the generated files of a checkout."""

from pathlib import Path

from hypkern.codegen import cpp, interface, triton

ROOT = Path(__file__).parents[2]


def generated_files() -> dict[str, str]:
    """The text of each generated file, by its path in the checkout."""
    headers = {
        "csrc/generated/limits.h": interface.limits_header(),
        "csrc/generated/rows.h": cpp.rows_header(),
        "csrc/generated/tiles.h": cpp.tiles_header(),
    }
    declarations = (ROOT / "csrc" / "hypkern.h").read_text(encoding="utf-8")
    digest = interface.digest(declarations, *headers.values())
    return headers | {
        **{f"csrc/generated/{name}": text for name, text in cpp.row_part_sources().items()},
        "csrc/generated/version.h": interface.version_header(digest),
        "hypkern/backends/native/generated.py": interface.version_module(digest),
        "hypkern/backends/triton/generated/rows.py": triton.rows_module(),
        "hypkern/backends/triton/generated/packed.py": triton.packed_module(),
    }


def main() -> None:
    for name, text in generated_files().items():
        path = ROOT / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"wrote {name}")


if __name__ == "__main__":
    main()
