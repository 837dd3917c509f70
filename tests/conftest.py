import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty result store, so that no test reads or writes the user's own."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("PHASESCOPE_CACHE", str(folder))
    return folder
