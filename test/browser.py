"""The system's Chromium."""

import shutil

import pytest

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
needs_a_browser = pytest.mark.skipif(not BROWSER, reason="needs Chromium or Chrome on PATH")
