"""What runs a network: ONNX Runtime on a CPU, in float32 or int8, and torch on a GPU."""
