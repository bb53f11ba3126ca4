"""Model files: LIBSVM, ONNX and our own JSON."""
