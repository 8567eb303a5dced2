"""Runs one node: `python -m sweeper_rl.ros NAME --ros-args ...`, or the installed script of that name."""

import importlib
import sys
from pathlib import Path

from sweeper_rl.errors import UserError, explained
from sweeper_rl.ros import memory
from sweeper_rl.signals import StopRequest, orphaned


def main(name: str | None = None) -> int:
    name = name or Path(sys.argv[0]).stem
    try:
        with explained():
            return _spin(name, StopRequest(interrupts=True))
    except UserError as error:
        print(f"error: {name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 0


def _spin(name: str, stop: StopRequest) -> int:
    import rclpy
    from rclpy.signals import SignalHandlerOptions
    from threadpoolctl import threadpool_limits

    from sweeper_rl.ros.io.executor import LeanExecutor

    try:  # rclpy's own handlers would end the context before a last zero could be sent
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise UserError(f"ROS cannot start: {error}; check the arguments and the parameter file") from None
    node = importlib.import_module(f"sweeper_rl.ros.nodes.{name}").NODE()
    threadpool_limits(1, "blas")  # on a busy machine, two threads make a small network many times slower
    executor = LeanExecutor(node)
    try:
        node.warn_of_strays()
        node.prepare()
        stop.interrupts = False
        memory.settle()
        node.every(memory.RELEASE_EVERY, memory.release)
        while not (stop or node.finished or orphaned()):
            executor.spin_once(timeout=0.1)
    finally:
        stop.interrupts = False
        node.shut_down()
        executor.shutdown()
        node.destroy_node()
        rclpy.try_shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv.pop(1)))
