"""The vendors' messages that scripts/build_tf2_msgs.py generated, which are on no search path."""

import ctypes
import os
import sys
from pathlib import Path

import pytest

PREFIX = Path(sys.prefix, "vendor_msgs")


def vendor_messages(ros, package):
    """The package's `msg` module, which this test's later processes will find too."""
    for modules in PREFIX.glob("lib/python*/site-packages"):
        for variable, folder in (("PYTHONPATH", modules), ("LD_LIBRARY_PATH", PREFIX / "lib")):
            ros.environment[variable] = os.pathsep.join(filter(None, [str(folder), ros.environment.get(variable)]))
        sys.path.append(str(modules))
        # This process has read LD_LIBRARY_PATH already. Each library needs those before it.
        for part in (
            "generator_c",
            "typesupport_fastrtps_c",
            "typesupport_introspection_c",
            "typesupport_c",
            "generator_py",
        ):
            ctypes.CDLL(str(PREFIX / "lib" / f"lib{package}__rosidl_{part}.so"))
    return pytest.importorskip(
        f"{package}.msg", reason=f"needs {package}, which `make setup` builds for the rclpy wheels"
    )
