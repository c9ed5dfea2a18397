"""The `phgr` command, also as `python -m phgr` for torchrun."""

from phgr.cli import app


def main() -> None:
    app(prog_name="phgr")


if __name__ == "__main__":
    main()
