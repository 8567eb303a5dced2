from pathlib import Path

from setuptools import find_packages, setup

NAME = "sweeper_rl"
NODES = "pybullet_bridge", "localizer", "mapper", "reward_monitor", "policy", "safety_gate", "calibrator", "dashboard"
SHARED = "launch", "urdf", "config", "config/presets", "config/robots", "config/pretrained"

setup(
    name=NAME,
    version="1.1.0",
    description="Teach a differential-drive robot to sweep floors, with ROS 2 and PyBullet",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["py.typed"], f"{NAME}.report": ["*.html"], f"{NAME}.dashboard": ["page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *[(f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob("*.*")))) for folder in SHARED],
    ],
    install_requires=[
        "aiohttp>=3.9",
        "apsw>=3.46",
        "gymnasium>=1.1",
        "imageio-ffmpeg>=0.5",
        "jinja2>=3",
        "matplotlib>=3.7",
        "numba>=0.59",
        "numpy>=1.26",
        "optuna>=4",
        "paho-mqtt>=2",
        "pillow>=10.1",
        "pybullet>=3.2.6",
        "pydantic>=2.8",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11.6",
        "safetensors>=0.4",
        "scikit-image>=0.22",
        "scipy>=1.11.1",
        "shapely>=2",
        "tensorboard>=2.17",
        "threadpoolctl>=3.5",
        "torch>=2.5",
        # From 2.11 on, the Arm wheels bring gigabytes of CUDA, which a Raspberry Pi cannot use.
        "torch<2.11; platform_machine == 'aarch64'",
        "transforms3d>=0.4.2",
        "trimesh>=4.6",
        "xacro>=2.1.1",
        "yourdfpy>=0.0.58",
        "zstandard>=0.22",
    ],
    extras_require={
        "ros": ["ros-rclpy[fastrtps]", "ros-common-interfaces"],
        "bench": ["stable-baselines3>=2.6"],
        "research": [
            "minari[hdf5]>=0.5.3",
            "onnx>=1.16",
            "onnxruntime>=1.18",
            "pettingzoo>=1.25",
            "stable-baselines3>=2.6",
        ],
        "ray": ["ray>=2.40"],
        "test": [
            "colcon-bash",
            "colcon-ros",
            "hypothesis",
            "import-linter",
            "playwright",
            # Above apt's versions, which would satisfy pip and leave the venv without the commands.
            "mypy>=2",
            "pytest>=9",
            "pytest-xdist",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={
        "console_scripts": [
            f"sweeper = {NAME}.cli.main:main",
            *[f"{node} = {NAME}.ros.__main__:main" for node in NODES],
        ]
    },
)
