"""The kernels' cache must notice a change in any module that they import."""

import pytest

from sweeper_rl.core import kernel


@pytest.fixture
def fingerprint_of(tmp_path, monkeypatch):
    """Writes these files into a package of our name, and gives the fingerprint of its module `task.user`."""
    monkeypatch.setattr(kernel, "_ROOT", tmp_path)

    def fingerprint_of(files):
        for name, source in files.items():
            path = tmp_path / "sweeper_rl" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
        kernel._fingerprint.cache_clear()
        return kernel._fingerprint("sweeper_rl.task.user")

    yield fingerprint_of
    kernel._fingerprint.cache_clear()


def test_the_fingerprint_follows_imports_into_a_nested_package(fingerprint_of):
    first = fingerprint_of(
        {
            "task/user.py": "from sweeper_rl.maps.layers.walls import helper\n",
            "maps/layers/walls.py": "from sweeper_rl.maps.layers.fine.cells import (\n    SIZE,\n)\n",
            "maps/layers/fine/cells.py": "SIZE = 1\n",
        }
    )
    assert fingerprint_of({"maps/layers/unused.py": "SIZE = 3\n"}) == first
    assert fingerprint_of({"maps/layers/fine/cells.py": "SIZE = 2\n"}) != first


def test_an_import_through_a_package_is_refused(fingerprint_of):
    with pytest.raises(ImportError, match="import from the module inside"):
        fingerprint_of({"task/user.py": "from sweeper_rl.maps.layers import walls\n", "maps/layers/walls.py": ""})
