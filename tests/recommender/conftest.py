import pytest

import phgr


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it as a log."""

    def read(content, name="log.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return phgr.read_log(tmp_path / name, **options)

    return read
