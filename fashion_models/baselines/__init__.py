"""The models that CMFN and DeepFMP are compared with."""
