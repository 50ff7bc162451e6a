"""ONNX files with the contract of MotrixLab's exporter."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save


def linear_policy(path, weights, env_name):
    """actions = obs @ weights"""
    obs_dim, action_dim = weights.shape
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "weights"], ["actions"])],
        "policy",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", obs_dim])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["batch", action_dim])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    metadata = {"env_name": env_name, "obs_dim": str(obs_dim), "action_dim": str(action_dim)}
    helper.set_model_props(model, metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    save(model, path)
    return path
