"""Times Runnel beside TensorFlow, XLA, ONNX Runtime and OpenVINO. See docs/performance.md."""
