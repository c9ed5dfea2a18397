import sys

from tests.emulator.harness import build, run_pytest

sys.exit(run_pytest(build(), *sys.argv[1:]).returncode)
