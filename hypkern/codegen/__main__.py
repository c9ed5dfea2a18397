"""`python -m hypkern.codegen` rewrites the generated files of a checkout."""

from pathlib import Path

from hypkern.codegen import cpp, triton

ROOT = Path(__file__).parents[2]


def generated_files() -> dict[str, str]:
    """The text of each generated file, by its path in the checkout."""
    return {
        "csrc/generated/rows.h": cpp.rows_header(),
        "csrc/generated/pairs.h": cpp.pairs_header(),
        "hypkern/backends/triton/generated/rows.py": triton.rows_module(),
        "hypkern/backends/triton/generated/pairs.py": triton.pairs_module(),
    }


def main() -> None:
    for name, text in generated_files().items():
        path = ROOT / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"wrote {name}")


if __name__ == "__main__":
    main()
