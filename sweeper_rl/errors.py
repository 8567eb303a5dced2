"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """A mistake that the user can mend. Its message is one line: the cause, then the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.split()))


_INSTALLED_BY = {
    "rclpy": "source ROS 2, or install the extra `ros`",
    "aiohttp": "install sweeper_rl with its dependencies",
    "paho": "install sweeper_rl with its dependencies",
    "ray": "install the extra `ray`",
    "stable_baselines3": "install the extra `research`",
    "minari": "install the extra `research`",
    "pettingzoo": "install the extra `research`",
    "h5py": "install the extra `research`",
    "onnx": "install the extra `research`",
    "onnxruntime": "install the extra `research`; a robot needs only `pip install onnxruntime`",
    "torch": "install sweeper_rl with its dependencies",
    "pybullet": "install sweeper_rl with its dependencies",
}


@contextmanager
def explained() -> Iterator[None]:
    """Turn what the machine refuses or lacks into a UserError, and let an interruption be one."""
    try:
        yield
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise UserError(f"{where}{error.strerror or error}; check the path, its permissions and free space") from None
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _INSTALLED_BY:
            raise
        raise UserError(f"this needs {package}; {_INSTALLED_BY[package]}") from None
    except SystemError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as Numba reports one that comes while a kernel returns
            raise KeyboardInterrupt from None
        raise
