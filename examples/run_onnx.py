"""Drive a Gymnasium environment with an exported network, through ONNX Runtime alone.

sweeper export pretrained --out policy.onnx
python examples/run_onnx.py policy.onnx
"""

import json
import os
import sys

import gymnasium

import sweeper_rl  # noqa: F401 (it registers the environments)

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime sends usage reports
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
names = json.loads(session.get_modelmeta().custom_metadata_map["observation_names"])

env = gymnasium.make("SweeperTwin-v1", changes={"train.scenes": 1})
observation, info = env.reset(seed=0)
is_over = False
while not is_over:
    (actions,) = session.run(["actions"], {"observations": observation[None]})
    observation, _, finished, timed_out, info = env.step(actions[0])
    is_over = finished or timed_out
print(f"Score {info['score']:.0f}. The last speed was {observation[names.index('speed')]:.2f} of the limit.")
