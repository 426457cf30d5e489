"""Links predicted with SAM 2.1, which runs on ONNX Runtime."""
