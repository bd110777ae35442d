"""One `.onnx` file from a fitted model: classifier, calibration, distances and metadata."""

import numpy as np
from onnx import TensorProto, compose, helper, numpy_helper
from sklearn.svm import SVC

from edge.diagnose.metadata import (
    CHECKSUM_KEY,
    CHECKSUM_LENGTH,
    FORMAT,
    FORMAT_KEY,
    METADATA_KEY,
    Metadata,
    sealed,
)
from edge.diagnose.runtime import open_session
from edge.errors import ModelError
from edge.records import Samples
from edge.train.export import OPSETS, to_onnx
from edge.train.fitting import Fitted

_TOLERANCE = 1e-3
_AGREEING_SHARE = 0.99  # ONNX's SVM computes in float32, so a vote on a knife's edge may fall the other way


def model_file(fitted: Fitted, metadata: Metadata, features: Samples) -> bytes:
    """Refuses a file that does not give on `features` what the estimator gives."""
    model = compose.add_prefix(to_onnx(fitted.pipeline), "classifier/")
    # With two classes, ONNX's SVM gives each the other's score.
    swapped = isinstance(fitted.pipeline[-1], SVC) and len(fitted.classes) == 2
    centres = np.concatenate(fitted.gate.centres)
    constants = {
        "chosen": fitted.chosen.astype(np.int64),
        "sharpness": np.array(-fitted.sharpness if swapped else fitted.sharpness),
        "watched": fitted.watched.astype(np.int64),
        "whitening": fitted.gate.matrix,
        "centres": -2 * centres.T,
        "centre_squares": np.square(centres).sum(axis=1),
        "by_class": np.array([-1, *fitted.gate.centres.shape[:2]], np.int64),
    }
    node = helper.make_node
    nodes = [
        node("Gather", ["features", "chosen"], ["classifier/features"], axis=1),
        *model.graph.node,
        node("Cast", ["classifier/probabilities"], ["scores"], to=TensorProto.DOUBLE),
        node("Mul", ["scores", "sharpness"], ["logits"]),
        node("Softmax", ["logits"], ["confidence"]),
        node("Gather", ["features", "watched"], ["watched_features"], axis=1),
        node("MatMul", ["watched_features", "whitening"], ["white"]),
        node("Gemm", ["white", "centres", "centre_squares"], ["across"]),
        node("Reshape", ["across", "by_class"], ["across_by_class"]),
        node("ReduceMin", ["across_by_class"], ["nearest"], axes=[2], keepdims=0),
        node("ReduceSumSquare", ["white"], ["own_square"], axes=[1]),
        node("Add", ["nearest", "own_square"], ["signed_square"]),
        node("Abs", ["signed_square"], ["square"]),
        node("Sqrt", ["square"], ["distance"]),
    ]
    tables = {
        "features": features.shape[1],
        "confidence": len(fitted.classes),
        "distance": len(fitted.classes),
    }
    ends = [helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, n]) for name, n in tables.items()]
    weights = [*model.graph.initializer, *(numpy_helper.from_array(v, name) for name, v in constants.items())]
    whole = helper.make_model(
        helper.make_graph(nodes, "fanwatch", ends[:1], ends[1:], weights),
        ir_version=8,
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in OPSETS.items()],
        producer_name="fanwatch",
    )
    entries = {FORMAT_KEY: str(FORMAT), METADATA_KEY: metadata.model_dump_json()}
    helper.set_model_props(whole, entries | {CHECKSUM_KEY: "0" * CHECKSUM_LENGTH})
    file = sealed(whole.SerializeToString())

    confidence, distance = open_session(file).run(None, {"features": features})
    if not (
        np.isclose(confidence, fitted.confidence(features), atol=_TOLERANCE).all(axis=1).mean()
        >= _AGREEING_SHARE
        and np.allclose(distance, fitted.gate.distances(features[:, fitted.watched]), atol=_TOLERANCE)
    ):
        raise ModelError("the exported model disagrees with the fitted one; try another --classifier")
    return file
