"""Vendors' messages, which are imported only for the base that has them."""

import importlib
from typing import Any


def vendor_type(name: str) -> Any:
    """For a name such as `create_msgs/msg/Bumper`. None where its package is not installed."""
    package, kind, type_name = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.{kind}"), type_name, None)
    except ImportError:
        return None
